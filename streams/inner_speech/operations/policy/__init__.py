"""Changing the published policy."""
