"""A small site over the operator's questions. It shows their answers, and decides nothing."""
