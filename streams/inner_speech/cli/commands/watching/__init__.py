"""Commands that look at a running installation."""
