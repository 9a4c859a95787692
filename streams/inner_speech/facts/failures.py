"""All that is kept of a failure's output.

An agent in trouble gets the same error again and again, and in an outage so does a whole fleet. So
the latest readings are remembered. This is only a memo: to forget one changes no result.
"""

from functools import lru_cache
from typing import Final

from msgspec import Struct

from inner_speech.facts import results, sameness
from inner_speech.protocol.policy import FailureKind

_REMEMBERED_CHARACTERS: Final = 4_096


class Failure(Struct, frozen=True, gc=False):
    result: int
    """The digest of its gist, with the noise masked."""
    kind: FailureKind
    count: int | None
    """How many things failed, if it says."""
    lines: int


def read(output: str) -> Failure:
    return _recall(output) if len(output) <= _REMEMBERED_CHARACTERS else _read(output)


def _read(output: str) -> Failure:
    gist = results.gist(output)
    return Failure(
        sameness.result(gist.encode(errors="replace"), failed=True),
        results.kind(output),
        results.failure_count(output) or results.leading_count(output),
        gist.count("\n") + 1,
    )


_recall = lru_cache(maxsize=256)(_read)
