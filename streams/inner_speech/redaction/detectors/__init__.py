"""Where secrets and personal data stand, a module for each kind of place."""
