"""Regular expressions that most runs never use, compiled only if one does.

Python compiles them in Python, and all of ours together would be a tenth of a command's start.
"""

import re
from typing import Any, AnyStr, cast


class _Uncompiled:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found


def compile(text: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`. Call its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], _Uncompiled(text, flags))
