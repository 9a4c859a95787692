"""Claims and beliefs that the evidence does not bear."""
