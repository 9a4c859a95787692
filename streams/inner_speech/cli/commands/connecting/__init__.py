"""Commands that connect agents and shells."""
