"""The `inner-speech` command."""

import atexit
import gc
import os
import sys


def main() -> None:
    # What the imports make lives to the end. Searching it for cycles, on the way up and again at
    # exit, would be a quarter of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Looking for them reads every installed package's metadata, and one would see each record.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        from inner_speech.cli.app import run

        run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)  # While modules load, before a command can see to it.
