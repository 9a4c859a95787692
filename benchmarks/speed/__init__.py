"""`make bench`: speed and memory against the targets. docs/measure.md#speed gives the method."""
