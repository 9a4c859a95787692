"""How much of a command is read.

Past a limit its middle goes, since the last step is often the one that matters. What goes is
unknown: neither safe nor a hazard.
"""

# Characters of one command, heredoc bodies included. Brace and variable expansion, and scripts
# nested in `bash -c`, draw on budgets of their own, so that no input multiplies the work.
MAX_TEXT = 1 << 22
# Characters that go through the grammar at once, and operators and brackets among them. On broken
# input its time and memory grow with the square of these, so a longer command goes in pieces.
MAX_PARSED = 8192
MAX_MARKS = 768
MAX_PIECES = 16
MAX_COMMANDS = 4096
MAX_WORDS = 16_384  # of one simple command
LAST_KEPT = 16  # commands, or words, that are still read at the end of too many
MAX_DEPTH = 8  # of substitutions, of subshells, of wrappers, and of scripts within scripts
MAX_VALUES = 256  # that one word expands to
MAX_EXPANDED = 1 << 20  # characters that variables add to PowerShell, or to the SQL in code
MAX_PATH = 1024
MAX_SQL_TOKENS = 1 << 18
