"""What a call amounts to, beyond its effect and its status."""
