"""What is open at a point of a script, and the text that closes it or opens it again.

The grammar loses whole commands from a block that lacks its start or its end. So a piece that is
cut inside one is given both.
"""

from typing import Final

from inner_speech.shell.argv import names

FILLER: Final = "\0"
"""Stands where the grammar needs a command. No script that is read holds one."""

# For each thing that can be open: what opens it again, and what closes it.
_AROUND: Final = {
    "if": ("if \0;", "\0\nthen \0;fi\n"),
    "then": ("if \0;then \0;", "\0\nfi\n"),
    "for": ("while \0;", "do \0;done\n"),
    "while": ("while \0;", "\0\ndo \0;done\n"),
    "do": ("while \0;do \0;", "\0\ndone\n"),
    "case": ("case x in ", "esac\n"),
    "arm": ("case x in x) \0;", "\0\nesac\n"),
    "{": ("{ \0;", "\0\n}\n"),
    "(": ("( \0;", "\0\n)\n"),
    "`": ("`\0;", "\0\n`\n"),
    "=(": ("_=(", ")\n"),
    "[[": ("[[ ", "x ]]\n"),
    '"': ('"', '"\n'),
}
_OPENS: Final = {"until": "while", "select": "for"} | {
    word: word for word in ("if", "for", "while", "case", "{", "[[")
}
# For each thing that can be open: the tokens that end it, and what is open then in its place.
_GIVES_WAY: Final[dict[str, dict[str, str]]] = {
    "if": {"then": "then"},
    "then": {"elif": "if", "fi": ""},
    "for": {"do": "do"},
    "while": {"do": "do"},
    "do": {"done": ""},
    "case": {")": "arm", "esac": ""},
    "arm": {";;": "case", ";&": "case", ";;&": "case", "esac": ""},
    "{": {"}": ""},
    "(": {")": ""},
    "`": {"`": ""},
    "=(": {")": ""},
    "[[": {"]]": ""},
    '"': {'"': ""},
}
_ANYWHERE: Final = names(') ` " ]] ;; ;& ;;&')
_ONLY_WORDS: Final = names('for case =( [[ "')
_BEFORE_WORDS: Final = names("if then elif else while until do time ! {")
_OPERATORS: Final = names("; ;; ;& ;;& && || | & ( $( ) `") | {"\n"}
_BRACKETS: Final = names('( ` =( [[ "')
_REOPENED: Final = 32


class Nesting:
    def __init__(self) -> None:
        self.stack: list[str] = []
        self.innermost = ""
        self.brackets = self.quotes = 0
        """How many are open. Brackets include quotes."""
        self._starts = True
        """A command could start here, so a keyword is one."""
        self.awaits_body = False
        """A function has been named."""
        self._before = ""

    @property
    def in_command(self) -> bool:
        """Whether the words here are those of a command that is in no brackets."""
        return not (self.brackets or self._starts or self.innermost in _ONLY_WORDS)

    def now(self) -> tuple[str, ...]:
        return tuple(self.stack[-_REOPENED:])

    def take(self, token: str) -> None:
        """Any token but a space."""
        innermost = self.innermost
        starts = self._starts or self.awaits_body or (innermost == "for" and token == "do")
        ending = _GIVES_WAY[innermost].get(token) if innermost else None
        if ending is not None and (starts or token in _ANYWHERE):
            self._pop()
            if ending:
                self._push(ending)
        elif token in ('"', "`"):
            self._push(token)
        elif token in ("(", "$("):
            # A pattern may begin with a bracket, which its end does not close.
            if not (innermost == "case" and starts and token == "("):
                self._push("=(" if token == "(" and self._before[-1:] == "=" else "(")
        elif starts and token in _OPENS and innermost not in _ONLY_WORDS:
            self._push(_OPENS[token])
        self._starts = (
            token in _OPERATORS
            or (starts and token in _BEFORE_WORDS)
            or (innermost == "case" and token == "in")
            or (ending == "" and token != '"')
        )
        if token != "\n":
            is_empty = (innermost, self._before, token) == ("(", "(", ")")
            self.awaits_body = is_empty or self._before == "function"
            self._before = token if starts or token != "function" else ""

    def _push(self, what: str) -> None:
        self.stack.append(what)
        self._count(what, 1)

    def _pop(self) -> None:
        self._count(self.stack.pop(), -1)

    def _count(self, what: str, change: int) -> None:
        self.innermost = self.stack[-1] if self.stack else ""
        self.brackets += change * (what in _BRACKETS)
        self.quotes += change * (what == '"')


def opening(stack: tuple[str, ...]) -> str:
    return "".join([_AROUND[each][0] for each in stack])


def closing(stack: tuple[str, ...]) -> str:
    """The piece may end in `&&`, which needs a command too."""
    return "\n" + ("".join([_AROUND[each][1] for each in reversed(stack)]) or FILLER)
