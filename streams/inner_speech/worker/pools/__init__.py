"""The stage that pools across tasks."""
