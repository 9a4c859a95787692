"""An owned partition of either stage: what comes in, what goes out, and its commits."""
