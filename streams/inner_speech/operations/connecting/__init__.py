"""Connecting a coding agent: its settings, and whether its hooks arrive."""
