"""What an event means. This is the only code that reads an event's text."""
