"""A module for each command, grouped by what the user is doing."""
