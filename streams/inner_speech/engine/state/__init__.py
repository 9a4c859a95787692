"""What is remembered of a task, the reducers that keep it, and its stored form."""
