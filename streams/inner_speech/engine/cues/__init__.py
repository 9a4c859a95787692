"""From a rule's candidate to a cue, and on to its end."""
