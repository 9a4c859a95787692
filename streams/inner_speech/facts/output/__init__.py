"""What a call's output tells: how it ended, what went wrong, and in which step."""
