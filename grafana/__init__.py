"""Dashboards and alerts. docs/operate.md says what is where."""
