"""Finds a secret whose name is in another language, in every syntax that is known for English."""

from collections.abc import Iterator

from inner_speech.redaction import languages
from inner_speech.redaction.scanning import Rereader, Stretch


def _is_no_phrase(value: bytes) -> bool:
    """After such a name, words in the same script are a label or a remark."""
    return 3 * sum(byte > 127 for byte in value) <= len(value)


class Abroad(Rereader):
    def __init__(self) -> None:
        super().__init__(languages.HINT, _is_no_phrase, gate=languages.GATE)

    def readings(self, data: bytes) -> Iterator[list[Stretch]]:
        if pieces := languages.translated(data):
            yield pieces
