"""Reading refused records, and sending them again."""
