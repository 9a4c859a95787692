"""What a shell command would do. Commands are only ever parsed, never run."""

from inner_speech.shell.reader import read
from inner_speech.shell.script import Script, ShellStep

__all__ = ["Script", "ShellStep", "read"]
