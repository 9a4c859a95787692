"""Commands that change the policy."""
