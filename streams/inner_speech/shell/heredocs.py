"""Lifts heredoc bodies out of a command, so that no parser has to walk them.

Each `<<WORD` becomes a redirection from a marker, which names the body. One pass, left to right.
"""

import re

from inner_speech.shell.limits import MAX_COMMANDS

MARKER = "/dev/heredoc/"

_OPENER = r"""<<(?P<dash>-?)[ \t]*+(?P<word>(?:'[^'\n]*+'|"[^"\n]*+"|[^\s;&|<>()'"`])++)"""
# Each pattern skips what cannot matter, then takes one token that does.
_IN_CODE = re.compile(
    rf"""(?:[^'"\\<#()\n$]++|\$'(?:[^'\\]|\\.)*+'?|\$|'[^']*+'?|\\.|<<<|<(?!<)
          |(?<![\s;&|(])(?<!^)\#|\#[^\n]*+|\(\([^()\n]*+\)\))*+
        (?:{_OPENER}|(?P<mark>.))""",
    re.VERBOSE | re.DOTALL,
)
_IN_QUOTES = re.compile(
    r"""(?:[^"\\$]++|\\.|\$(?!\()|\$\(\([^()\n]*+\)\))*+(?P<mark>"|\$\()""", re.S
)
_UNQUOTE = str.maketrans("", "", "'\"\\")
_MAX_TOKENS = 4 * MAX_COMMANDS


def lift(text: str) -> tuple[str, dict[str, str], list[str]]:
    """The text without bodies, the bodies by marker, and the bodies whose substitutions run."""
    kept: list[str] = []
    bodies: dict[str, str] = {}
    live: list[str] = []
    pending: list[tuple[str, str, bool]] = []
    nesting: list[str] = []
    at = copied = 0
    for _ in range(_MAX_TOKENS):
        quoted = bool(nesting) and nesting[-1] == '"'
        match = (_IN_QUOTES if quoted else _IN_CODE).match(text, at)
        if match is None:
            break
        at, mark = match.end(), match["mark"]
        if mark is None:
            marker = f"{MARKER}{len(bodies)}"
            bodies[marker] = ""
            pending.append((marker, match["word"], bool(match["dash"])))
            kept += text[copied : match.start("dash") - 2], "<", marker
            copied = at
        elif mark == "\n" and pending:
            kept.append(text[copied:at])
            for marker, word, indented in pending:
                delimiter = word.translate(_UNQUOTE)
                body, at = _body(text, at, delimiter, indented)
                bodies[marker] = body
                if delimiter == word and ("$(" in body or "`" in body):
                    live.append(body)
            pending.clear()
            copied = at
            if text.find("<<", at) < 0:
                break
        elif mark == ")" or (quoted and mark == '"'):
            del nesting[-1:]
        elif mark in ('"', "(", "$("):
            nesting.append(mark)
    kept.append(text[copied:])
    return "".join(kept), bodies, live


def _body(text: str, start: int, delimiter: str, indented: bool) -> tuple[str, int]:
    """The body that begins at `start`, and where the command resumes."""
    at = start
    while delimiter and (found := text.find(delimiter, at)) >= 0:
        line = text.rfind("\n", start - 1, found) + 1
        end = text.find("\n", found)
        end = len(text) if end < 0 else end
        after = found + len(delimiter)
        if line == found or (indented and not text[line:found].strip("\t")):
            if after == end:
                return text[start:line], end + 1
            if text[after:end] in (")", ')"'):  # bash lets a substitution close on this line
                return text[start:line], after
        at = end + 1
    return text[start:], len(text)
