"""The stage that applies events and outcomes to tasks."""
