"""Reminders of what is still open."""
