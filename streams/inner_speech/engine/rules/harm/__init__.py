"""Harm that is about to be done."""
