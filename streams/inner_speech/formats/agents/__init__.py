"""The coding agents. Each has one reader of its calls and results, for its files and its hooks."""
