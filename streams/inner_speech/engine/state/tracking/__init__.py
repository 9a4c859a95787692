"""Reducers for what goes wrong without any failure: circling, idle talk and loose ends."""
