"""Whispers for a worker that only reads a file: from Kafka, or from a log with no broker at all.

A whisper that is written to its file counts as delivered, so it is judged like any other cue.
"""
