"""What a call did, as bits."""

from typing import Final

FAILED: Final = 1
WAITED: Final = 2
"""The agent waited before this call, or the result says that the work is still under way."""
SHRANK: Final = 4
"""It failed, but less than it did before."""
EMPTY: Final = 8
"""It failed only in the sense of finding nothing."""
READS: Final = 16
EDITS: Final = 32
"""It changes files."""
WRITES: Final = 64
"""It changes something other than files."""
SENDS: Final = 128
"""Its effect happens again each time that it runs."""
TESTS: Final = 256
UNDOES: Final = 512
SHELL: Final = 1024
COUNTED: Final = 2048
"""`size` is a number of failures that the output gave, not a number of lines."""
