"""What is learnt from cues and their outcomes, by pure steps that a replay and a worker share."""
