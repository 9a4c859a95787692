"""Writes the parts of the manual that the code decides. docs/internals.md says how to run it."""
