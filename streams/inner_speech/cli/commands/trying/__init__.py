"""Commands for a first look, which need no installation."""
