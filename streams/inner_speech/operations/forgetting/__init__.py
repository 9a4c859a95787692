"""Erasing a task, an agent or a fleet."""
