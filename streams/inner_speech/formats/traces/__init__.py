"""The parts of the reader of traces, which is `formats.otlp`."""
