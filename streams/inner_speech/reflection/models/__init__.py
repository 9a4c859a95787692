"""Asking a model: its settings, prompts, replies and budgets."""
