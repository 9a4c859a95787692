"""Reads our own events, and other tools' transcripts as events.

The converters are imported only when a file needs one. Two pieces serve live traffic as well:
`otlp.events_of` for a batch of spans, and `results.status_of` for a result without an error flag.
"""

from inner_speech.formats.problems import Problem
from inner_speech.formats.reading import Reading, read

__all__ = ["Problem", "Reading", "read"]
