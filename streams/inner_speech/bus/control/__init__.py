"""The small topics that steer the workers, and how to follow them."""
