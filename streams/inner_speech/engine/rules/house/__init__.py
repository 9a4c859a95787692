"""The operator's own rules, which the policy's `[house]` tables define."""
