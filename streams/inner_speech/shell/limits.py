"""How much of a command is read. What lies past a limit is unknown: neither safe nor a hazard."""

# Characters of one command, heredoc bodies included. Brace and variable expansion, and scripts
# nested in `bash -c`, draw on budgets of their own, so that no input multiplies the work.
MAX_TEXT = 1 << 20
# Characters outside heredoc bodies that go through the grammar, and operators and brackets among
# them. On broken input the grammar's time and memory grow with the square of these.
MAX_PARSED = 8192
MAX_MARKS = 768
MAX_COMMANDS = 512
MAX_WORDS = 1024  # of one simple command
MAX_DEPTH = 8  # of substitutions, of subshells, of wrappers, and of scripts within scripts
MAX_VALUES = 32  # that one word expands to
MAX_PATH = 1024
MAX_STATEMENTS = 4096  # of one SQL text
