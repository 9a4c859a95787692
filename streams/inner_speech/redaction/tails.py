"""Finds the end of an unquoted secret that holds `&` or `;`.

Those signs also part the fields of a URL or a connection string, and a shell's commands. The rules
must still see a command that follows, so a secret goes on past a sign unless one of those begins.
"""

from typing import Final

from inner_speech import lazy_regex

SIGNS: Final = (b"&", b";")
_REACH: Final = 256
_PIECE: Final = lazy_regex.compile(rb"""[&;]++[^\s"'`\\;&|<>(){}\[\],]++""")
_FIELD: Final = lazy_regex.compile(
    rb"[&;]++(?:[A-Za-z_][\w.%-]*+|[A-Z][a-z]++(?: (?:[A-Z][A-Za-z]*+|id)){1,3})[=\[]"
)
_PROGRAM: Final = rb"(?:[a-z][a-z0-9_.+-]*+|[A-Z][a-z]++-[A-Z]\w++)"
_SOMETHING_ELSE: Final = lazy_regex.compile(
    rb"&(?:amp|quot|apos|lt|gt|nbsp|#x?[0-9a-fA-F]++);"
    rb"""|&&%b(?![^\s"'`;&|)])"""
    rb"|[&;]++(?:[.~]{0,2}/|\$[({]|[A-Za-z_][\w.]*+\("
    rb"|%b(?:[|<>]|[ \t]++(?![\s#]|[\w.-]++=|\Z)))" % (_PROGRAM, _PROGRAM)
)
"""An entity of HTML, a program after `&&`, a script, a call, or a program with arguments."""


def end(data: bytes, position: int, among_fields: bool = True) -> int:
    """Where a secret ends that a shell would end at `position`."""
    limit = position + _REACH
    while piece := _PIECE.match(data, position, limit):
        is_field = among_fields and _FIELD.match(data, position, limit)
        if is_field or _SOMETHING_ELSE.match(data, position, limit):
            break
        position = piece.end()
    return position
