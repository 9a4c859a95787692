"""Bringing a cluster's topics in line with their declaration."""
