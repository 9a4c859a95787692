"""A call without what its transport put round it, so that the rules see one form of it."""

from contextlib import suppress
from typing import Any, Final, Literal

import msgspec

from inner_speech import lazy_regex
from inner_speech.protocol import BadRecord
from inner_speech.wire import json_text

_CONTROLS: Final = lazy_regex.compile(r"\x1b(?:\[[\d;?]{0,32}[A-Za-z]|\(B)")


class _Block(msgspec.Struct):
    type: Literal["text"]
    text: str


_decode_blocks: Final = msgspec.json.Decoder(list[_Block]).decode


def unpacked(call: Any) -> Any:
    """The intent or the action itself, unless there is something to take off."""
    # A model gives its arguments as JSON text, and many loops pass that on as it is.
    if type(args := call.args) is str and args.lstrip()[:1] == "{":
        call = call.model_copy(update={"args": _decoded(args)})
    output = call.output if call.type == "action" else None
    if output and ("\x1b" in output or "\r" in output or output[0] in "[\ufeff"):
        text = _text_of(output)
        return call if text == output else call.model_copy(update={"output": text})
    return call


def _decoded(args: str) -> Any:
    try:
        return json_text.parse_field("args", args)
    except BadRecord:
        return args  # A shell's group of commands begins in the same way.


def _text_of(output: str) -> str:
    if output.startswith('[{"t'):  # MCP's blocks of content.
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            output = "\n".join(block.text for block in _decode_blocks(output))
    return without_controls(output)


def without_controls(output: str) -> str:
    """As a terminal would show it."""
    if "\x1b" in output:
        output = _CONTROLS.sub("", output)
    return output.replace("\r\n", "\n").removeprefix("\ufeff")
