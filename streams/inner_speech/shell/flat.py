"""The fast path, for commands with nothing to parse: literal words, joined by plain operators.

Invariant: whatever this accepts, the grammar reads the same way. It declines everything else.
"""

import re

from inner_speech.shell.argv import names
from inner_speech.shell.limits import MAX_COMMANDS, MAX_WORDS
from inner_speech.shell.script import Simple

_LETTERS = "-A-Za-z0-9_./=:,+@%*?~^"  # Spelt out, they compile to one table.
_QUOTED = r"""'[^']*+'|"(?:[^"\\$`]++|\\[^"\\$`\n])*+\""""
_PLAIN = re.compile(rf"[{_LETTERS} ]*+").fullmatch
_TOKENS = re.compile(
    rf"""[ \t]*+(?:([{_LETTERS}]++(?![<>'"])|(?:[{_LETTERS}]++|{_QUOTED})++(?:(?<![0-9])|(?![<>])))
         |(2>&1(?![^\s;|])|[12]?>>?+(?![&|(])|<(?![<&(>]))
         |(&&|\|\|?+(?!&)|;(?![;&])|\n)|(.).*)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
).findall
_PIECES = re.compile(r"""'([^']*)'|"([^"]*)"|([^'"]+)""").findall
_KEYWORDS = names(
    "if then elif else fi for while until do done case esac select function in coproc"
)
_MAX_LENGTH = 64 * 1024


def parse(text: str, bodies: dict[str, str]) -> list[Simple] | None:
    if len(text) > _MAX_LENGTH:
        return None
    if _PLAIN(text):
        words = text.split()
        if not words:
            return []
        return None if words[0] in _KEYWORDS or len(words) > MAX_WORDS else [Simple(words)]
    words = []
    simple = Simple(words)
    found: list[Simple] = []
    redirect = ""
    for word, arrow, operator, other in _TOKENS(text.rstrip(" \t\n")):
        if word:
            if "'" in word or '"' in word:
                quote = word[0]
                if quote in "'\"" and word.find(quote, 1) == len(word) - 1:
                    word = word[1:-1]
                else:
                    word = "".join(map("".join, _PIECES(word)))
            if not redirect:
                words.append(word)
            elif redirect == "<":
                simple.stdin = bodies.get(word)
            elif len(simple.outputs) < MAX_WORDS:
                simple.outputs += (word,)
                simple.appends |= ">>" in redirect
            redirect = ""
        elif other or redirect:
            return None
        elif arrow:
            redirect = "" if arrow == "2>&1" else arrow
        elif words:
            if words[0] in _KEYWORDS or len(words) > MAX_WORDS:
                return None
            simple.then = ";" if operator == "\n" else operator
            found.append(simple)
            words = []
            simple = Simple(words)
        elif operator != "\n" or simple.outputs or simple.stdin is not None:
            return None
    if redirect or len(found) >= MAX_COMMANDS or len(words) > MAX_WORDS:
        return None
    if not words:
        return found if found and found[-1].then == ";" and not simple.outputs else None
    found.append(simple)
    return None if words[0] in _KEYWORDS else found
