"""Reads our own events, and other tools' transcripts as events.

The converters are imported only when a file needs one. They serve live traffic as well, over one
builder, `events`, and one judgement of how a call went, `results.judge`.
"""

from inner_speech.formats.problems import FileProblem
from inner_speech.formats.reading import Reading, read

__all__ = ["FileProblem", "Reading", "read"]
