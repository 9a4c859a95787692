"""Effort that leads nowhere."""
