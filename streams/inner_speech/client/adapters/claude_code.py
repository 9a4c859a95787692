"""Claude Code's hooks, for a program that gets them itself, as one on the Agent SDK does."""

from functools import partial
from typing import Final

from inner_speech.client.adapters import hooks
from inner_speech.client.adapters.hooks import Options, holding

read: Final = partial(hooks.read, "claude-code")

__all__ = ["Options", "holding", "read"]
