"""Finds the simple commands of a script with tree-sitter-bash, and expands what is known.

Invariants:
- Statements are walked with a stack. Only words recurse, and no deeper than MAX_DEPTH.
- The parser sees ASCII alone, one byte a character, so its offsets index the original text.
- An expansion whose value is unknown stays in its word as `$NAME`, or as `$(...)`.
"""

import re
import threading
from collections import Counter
from typing import TypeVar

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from inner_speech.shell.limits import LAST_KEPT, MAX_DEPTH, MAX_PATH, MAX_VALUES, MAX_WORDS
from inner_speech.shell.nesting import FILLER
from inner_speech.shell.pieces import Piece
from inner_speech.shell.script import Simple

T = TypeVar("T")

UNKNOWN = "$(...)"
_KNOWN = {"HOME": ["~"], "PWD": ["."], "TMPDIR": ["/tmp"], "TMP": ["/tmp"], "TEMP": ["/tmp"]}
_OPERATORS = {"|": "|", "|&": "|", "&&": "&&", "||": "||", "&": "&"}
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_redirect")
_COMMANDS = ("command", "declaration_command", "unset_command")
_ESCAPE = re.compile(r"\\(?:\n|(.))", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r"""\\(?:\n|([$`"\\]))""")
_VARIABLE = re.compile(r"\$\{?(\w+)(?:\[[@*]\])?(?::?([-=?])([^}]*))?\}?")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_NAMES = re.compile(r"\w++").findall
_local = threading.local()  # a parser must not be shared between threads


def _parser() -> Parser:
    if not hasattr(_local, "parser"):
        _local.parser = Parser(Language(tree_sitter_bash.language()))
    parser: Parser = _local.parser
    return parser


class Walk:
    """Of one script. `found` is its simple commands, in the order in which they start."""

    def __init__(self, script: str, bodies: dict[str, str]) -> None:
        self.script = self.text = script
        self.bodies = bodies
        self.found: list[Simple] = []
        self.variables = dict(_KNOWN)
        self.mentions: Counter[str] | None = None
        self.passed = self.lead = 0  # characters of earlier pieces, and of this piece's lead
        self.subshells: dict[int, int] = {}  # where the latest at each depth began
        self.whole = True  # all was understood
        self.cut = False  # a limit left something out
        self.room = 64 * MAX_PATH + len(script)  # characters that expansions may add

    def parse(self, text: str, blanked: str) -> bool:
        """Reads a part of the script, and returns whether the grammar understood it."""
        self.text = text
        root = _parser().parse(blanked.encode("ascii", "replace")).root_node
        self.whole &= not root.has_error
        self.statements(root.children, (), 0)
        self.passed, self.lead = self.passed + len(text), 0
        return not root.has_error

    def parse_piece(self, piece: Piece, last: Simple | None) -> Simple | None:
        """Returns the piece's last command, which is `last` for the next piece."""
        first, lead = len(self.found), piece.lead + ": " * piece.continues
        blanked = (lead + piece.blanked + piece.tail).replace(FILLER, ":")
        self.lead = len(lead)
        # The cut may be to blame, and what the grammar then makes of a piece can lack anything.
        if not self.parse(lead + piece.text + piece.tail, blanked):
            self.cut = True
        for simple in self.found[first:]:
            if simple.words[-1] == FILLER:  # The grammar joins it to a line of assignments.
                simple.words.pop()
        new = [each for each in self.found[first:] if each.words]
        now_last = next((each for each in reversed(new) if not each.scope), None)
        more = next((each for each in new if each.words[0] == ":" and not each.scope), None)
        if piece.cut_short:  # Half a path could be another path.
            self.cut, new = True, [each for each in new[:-1] if each.scope]
        elif piece.continues and last and more:
            last.words += more.words[1:]
            last.then, last.outputs = more.then, last.outputs + more.outputs
            self.bound(last)
            now_last = last if now_last is more else now_last
            new = [each for each in new if each is not more]
        self.found[first:] = new
        return now_last

    def bound(self, simple: Simple) -> None:
        if len(simple.words) > MAX_WORDS:
            del simple.words[MAX_WORDS - LAST_KEPT : -LAST_KEPT]
            self.cut = True

    def few(self, values: list[T]) -> list[T]:
        if len(values) <= MAX_VALUES:
            return values
        self.cut = True
        return values[: MAX_VALUES - LAST_KEPT] + values[-LAST_KEPT:]

    def source(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def statements(self, nodes: list[Node], outer: tuple[int, ...], depth: int) -> None:
        stack = [(node, outer) for node in reversed(nodes)]
        last: Simple | None = None
        while stack:
            node, scope = stack.pop()
            kind = node.type
            if kind in _OPERATORS:
                if last:
                    last.then = _OPERATORS[kind]
            elif kind in _COMMANDS or kind == "variable_assignment":
                last = self.command(node, scope, depth)
            elif kind in _REDIRECTS:
                if last is None or (node.parent and node.parent.start_byte == node.start_byte):
                    last = Simple([":"], scope=scope)
                    self.found.append(last)
                self.redirect(node, last, depth)
            elif kind == "test_command":
                self.inside(node, scope, depth)
                last = Simple(["test"], scope=scope)
                self.found.append(last)
            elif kind in _SUBSTITUTIONS:
                self.substitute(node, scope, depth)
            elif node.child_count:
                children = node.children
                if kind == "subshell" and len(scope) < MAX_DEPTH:
                    scope = self.enter(node, scope)
                elif kind == "for_statement":
                    children = self.loop(node, scope, depth)
                elif kind == "function_definition" and not self.called(node):
                    continue
                stack += [(child, scope) for child in reversed(children)]

    def enter(self, subshell: Node, outer: tuple[int, ...]) -> tuple[int, ...]:
        """One that a lead opens again keeps its identity, and so its folder."""
        if subshell.start_byte >= self.lead or len(outer) not in self.subshells:
            self.subshells[len(outer)] = self.passed + subshell.start_byte
        return (*outer, self.subshells[len(outer)])

    def called(self, function: Node) -> bool:
        name = function.child_by_field_name("name")
        if self.mentions is None:
            self.mentions = Counter(_NAMES(self.script))
        return name is None or all(self.mentions[part] > 1 for part in _NAMES(self.source(name)))

    def loop(self, node: Node, scope: tuple[int, ...], depth: int) -> list[Node]:
        """Gives the loop's variable all of its values at once, and returns the body."""
        items = node.children_by_field_name("value")
        words = [word for item in items for word in self.expand(item, scope, depth)]
        if variable := node.child_by_field_name("variable"):
            self.variables[self.source(variable)] = self.few(words) or [UNKNOWN]
        return node.children_by_field_name("body")

    def command(self, node: Node, scope: tuple[int, ...], depth: int) -> Simple:
        simple = Simple([], scope=scope)
        kind = node.type
        for child in [node] if kind == "variable_assignment" else node.children:
            part = child.type
            if part in _REDIRECTS:
                self.redirect(child, simple, depth)
            elif part == "variable_assignment":
                name = self.source(child).partition("=")[0]
                value = child.child_by_field_name("value")
                words = self.expand(value, scope, depth) if value else [""]
                if kind != "command":  # before a command, it is for that command alone
                    self.variables[name] = self.few(words)
                simple.words.append(f"{name}={' '.join(words)}")
            elif part != "comment":
                simple.words += self.expand(child, scope, depth)
        self.bound(simple)
        if simple.words:
            self.found.append(simple)
        return simple

    def redirect(self, node: Node, simple: Simple, depth: int) -> None:
        parts = [part for part in node.children if part.type != "file_descriptor"]
        if node.type == "heredoc_redirect" or not parts:
            self.whole = False  # one that could not be lifted
            return
        arrow = parts[0].type
        words = [word for part in parts[1:] for word in self.expand(part, simple.scope, depth)]
        if not words:
            return
        # The grammar takes the words after a redirection's target for more targets.
        simple.words += words[1 : max(1, MAX_WORDS - len(simple.words))]
        if arrow == "<<<":
            simple.stdin = words[0]
        elif arrow == "<":
            simple.stdin = self.bodies.get(words[0])
        elif ">" in arrow and not (arrow == ">&" and words[0].isdigit()):
            simple.outputs = (*simple.outputs[:MAX_VALUES], words[0])
            simple.appends |= ">>" in arrow

    def expand(self, node: Node, scope: tuple[int, ...], depth: int) -> list[str]:
        """The values of one word."""
        kind, text = node.type, self.source(node)
        if kind == "word":
            return [_ESCAPE.sub(r"\1", text) if "\\" in text else text]
        if kind == "raw_string":
            return [text[1:-1]]
        if kind == "ansi_c_string":
            return [text[2:-1].replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'")]
        if depth > 2 * MAX_DEPTH:
            self.cut = True
            return [UNKNOWN]
        if kind in _SUBSTITUTIONS:
            return [self.substitute(node, scope, depth)]
        if kind in ("simple_expansion", "expansion"):
            self.inside(node, scope, depth)
            return [word for value in self.variable(text) for word in value.split()] or [""]
        if kind == "string":
            return self.string(node, scope, depth + 1)
        if kind == "array":
            items = self.few(node.named_children)
            return [word for item in items for word in self.expand(item, scope, depth + 1)]
        if kind == "command_name" and node.child_count:
            return self.expand(node.children[0], scope, depth)
        if kind == "concatenation":
            words = [""]
            for child in node.children:
                words = self.product(words, self.expand(child, scope, depth + 1))
            opens = "{" in text and any(self.source(child) == "{" for child in node.children)
            return self.braces(words) if opens else words
        self.inside(node, scope, depth)
        return [text]

    def string(self, node: Node, scope: tuple[int, ...], depth: int) -> list[str]:
        words, at = [""], node.start_byte + 1
        for child in node.named_children:
            if child.type == "string_content":
                continue
            text = self.source(child)
            start = child.start_byte + len(text) - len(text.lstrip())
            words = self.product(words, [_QUOTED_ESCAPE.sub(r"\1", self.text[at:start])])
            if child.type in ("simple_expansion", "expansion"):
                self.inside(child, scope, depth)
                words = self.product(words, self.variable(text.lstrip()))
            else:
                words = self.product(words, self.expand(child, scope, depth))
            at = child.end_byte
        return self.product(words, [_QUOTED_ESCAPE.sub(r"\1", self.text[at : node.end_byte - 1])])

    def product(self, heads: list[str], tails: list[str]) -> list[str]:
        self.cut |= len(heads) * len(tails) > MAX_VALUES
        words = [head + tail for head in heads for tail in tails[: MAX_VALUES // len(heads) or 1]]
        if len(words) > 1 and not self.afford(words):
            del words[1:]
        return words or heads

    def afford(self, words: list[str]) -> bool:
        """What is too large leaves its room to smaller ones."""
        if (size := sum(map(len, words)) + len(words)) > self.room:
            self.cut = True
            return False
        self.room -= size
        return True

    def braces(self, words: list[str]) -> list[str]:
        done: list[str] = []
        while words and len(done) + len(words) < MAX_VALUES:
            word = words.pop(0)
            if match := _BRACES.search(word, 0, MAX_PATH):
                heads = self.product([word[: match.start()]], match[1].split(","))
                words[:0] = self.product(heads, [word[match.end() :]])
            else:
                done.append(word)
        return done + words

    def variable(self, text: str) -> list[str]:
        match = _VARIABLE.fullmatch(text) if len(text) < MAX_PATH else None
        if match is None:
            return [text]
        name, operator, default = match.groups()
        known = self.variables.get(name)
        if known and self.afford(known):
            return known
        return [default] if default and operator != "?" else [f"${name}"]

    def inside(self, node: Node, scope: tuple[int, ...], depth: int) -> None:
        """Finds the substitutions in a node that is not itself a statement."""
        text = self.source(node)
        if "(" in text or "`" in text:
            stack = node.children[::-1]
            while stack:
                child = stack.pop()
                if child.type in _SUBSTITUTIONS:
                    self.substitute(child, scope, depth)
                else:
                    stack += reversed(child.children)

    def substitute(self, node: Node, scope: tuple[int, ...], depth: int) -> str:
        """Notes the commands of a substitution, and returns its value if that is plain."""
        if depth > 2 * MAX_DEPTH:
            self.cut = True
            return UNKNOWN
        first = len(self.found)
        self.statements(node.children, self.enter(node, scope), depth + 2)
        inner = self.found[first:]
        for simple in inner:
            if simple.then != "|":
                simple.then = "$"
        if len(inner) != 1 or node.type != "command_substitution":
            return UNKNOWN
        name, *rest = inner[0].words
        if name == "mktemp":
            return "/tmp/tmp.XXXXXX"
        if name == "cat" and not rest and inner[0].stdin is not None:
            return inner[0].stdin.rstrip("\n")
        return {"pwd": ".", "echo": " ".join(rest)}.get(name, UNKNOWN)
