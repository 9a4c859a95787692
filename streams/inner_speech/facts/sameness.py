"""When two calls, or two results, are the same.

In a result, times, ids, addresses and temporary paths are noise. In arguments an id or a time
usually says what to work on, so there only bookkeeping keys and random temporary names are.
Offsets and counts are kept everywhere, because they show progress.
"""

import re
from functools import lru_cache
from typing import Any, Final

import msgspec

from inner_speech import lazy_regex
from inner_speech.facts import digests, terms
from inner_speech.facts.effects import Effect

_NARRATION: Final = terms.words(
    """explanation intent thought thoughts thinking reasoning rationale justification narration why
    purpose activeForm task_progress security_risk request_id requestId trace_id traceId
    correlation_id correlationId call_id tool_call_id nonce timeout timeout_ms"""
)
# These narrate a read or a command, but they are the very content of a write.
_CAPTIONS: Final = terms.words("description goal reason summary comment note timestamp")
_NARRATION_AND_CAPTIONS: Final = _NARRATION | _CAPTIONS
_PLACES: Final = ("cwd", "workdir", "working_directory", "directory", "host", "container")

_RANDOM_NAME: Final = lazy_regex.compile(
    rb"(/tmp/|/T/)"
    rb"(?:tmp[\w.-]{6,40}|[\w.-]{0,40}?(?:\d[A-Za-z]{1,8}\d|[A-Za-z]\d{1,8}[A-Za-z])[\w-]{0,40})"
)
_in_temporary_folder: Final = re.compile(rb"/(?:tmp|T)/").search
_LEADING_COMMENTS: Final = lazy_regex.compile(r"\A(?:\s*+#[^\n]*+\n)++")

# Each of these matches only words that hold a digit, and is tried on those alone. They are
# grouped by how they start, since the search would otherwise try every one at every letter.
_NOISY_WORD: Final = lazy_regex.compile(
    rb"""
      (?=[0-9a-fA-F]) (?:
        \d{4}[-/]\d\d[-/]\d\d[T_]\d\d[:-]?\d\d[\d:.,+-]{0,24}Z?
      | (?<!\d)\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?Z?
      | 0x[0-9a-fA-F]{4,16}
      | [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}
      | (?=\d) (?:
          (?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?::\d{2,5})?
        | (?<=localhost:)[3-6]\d{4}
        | (?<![\d.])1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d)
        | (?<![\w.])(?:\d{1,3}[hm]){0,2}\d{1,9}(?:\.\d{1,9})?(?:ms|ns|us|\xc2\xb5s|s|secs?)\b
      ))
    | (?<![A-Za-z0-9]) (?:
        (?=[a-f]{0,16}\d)(?=\d{0,16}[a-f])[0-9a-f]{7,128}(?![A-Za-z0-9])
      | (?=(?:[A-Za-z]{0,16}+\d{1,16}+){3})(?=\d{0,16}[A-Za-z])[A-Za-z0-9]{10,128}
      | (?<=[a-z]\[)\d{3,7}(?=\])
      )
    | -[a-z0-9]{5,10}-(?=[a-z]{0,4}\d)[a-z0-9]{5}\b
    | (?i:(?=[aprst])
        (?:pid|tid|thread|process|attempt|retry|(?:req|request|trace|span|run|txn)[_-]?(?:id)?)
      ) ["']?[=:#_-]["']?[\w-]{1,64}
    """,
    re.VERBOSE,
)
_TEMPORARY: Final = lazy_regex.compile(
    rb"(?:/tmp|/var/folders/[^/\s]{1,8}/[^/\s]{1,40}/T|\\Temp)[/\\]"
    rb"(?:pytest-of-[^/\s]{1,40}/)?(?:[^/\\\s]{1,80}(?=[/\\])|tmp[\w.-]{4,60})"
)
_COLOUR: Final = lazy_regex.compile(rb"\x1b\[[\d;]{0,20}[A-Za-z]")
# A number after or before one of these words is noise too.
_BEFORE_NOISE: Final = frozenset(
    map(str.encode, terms.words("pid tid thread goroutine process attempt retry try request trace"))
) | {b"session", b"ref", b"reference"}
_ID_OWNERS: Final = _BEFORE_NOISE | {b"correlation", b"transaction", b"error", b"ray", b"run"}
_UNITS: Final = frozenset(b"ms s sec secs second seconds milliseconds minutes".split())
_PUNCTUATION: Final = b"\"'[](){}<>:=,.;#"
_DIGITS_AS_ZERO: Final = bytes.maketrans(b"123456789", b"000000000")
_ZERO: Final = ord("0")
_LONGEST_COUNT: Final = 9
_NUMERALS: Final = b"0123456789abcdefABCDEF"

_END_BYTES: Final = 1_024
_OUTLINE_BYTES: Final = 128
_OUTLINE_END: Final = _OUTLINE_BYTES // 2
_OUTLINE_REACHES: Final = 7 * _OUTLINE_BYTES // 8, 2 * _OUTLINE_BYTES
"""Characters read at each end. The first is enough unless half of them are numerals."""
_CACHED_BYTES: Final = 200

_encode = msgspec.json.Encoder(order="sorted", enc_hook=repr).encode


def arguments(args: Any, effect: Effect) -> bytes:
    """The arguments in one spelling, without narration."""
    if effect.refined is not None and type(args) is dict:
        chosen = {key: args[key] for key in effect.refined.same if key in args}
        if chosen:
            return _encode(chosen)
    if (command := effect.command) is not None:
        if command.startswith("#"):
            command = _LEADING_COMMENTS.sub("", command)
        text = command.strip().encode(errors="replace")
        if type(args) is dict and len(args) > 1:
            text += _encode([args[key] for key in _PLACES if key in args])
    else:
        text = _encode(without_narration(args, effect))
    return _RANDOM_NAME.sub(rb"\1#", text) if _in_temporary_folder(text) else text


def without_narration(args: Any, effect: Effect) -> Any:
    ignored = _NARRATION if effect.writes and not effect.command else _NARRATION_AND_CAPTIONS
    if type(args) is not dict or ignored.isdisjoint(args):
        return args
    # When narration is all there is, it is what the call is about.
    return {key: value for key, value in args.items() if key not in ignored} or args


def identity(tool: str, spelled: bytes) -> int:
    return digests.of_bytes(tool.encode(errors="replace") + b"\0" + spelled)


def outline(output: str) -> int:
    """Equal for results whose ends differ only in numbers. Cheap enough to take of every result."""
    if len(output) <= 4 * _OUTLINE_BYTES:
        return digests.of_bytes(output.encode(errors="replace").translate(None, _NUMERALS))
    for reach in _OUTLINE_REACHES:
        head = output[:reach].encode(errors="replace").translate(None, _NUMERALS)
        tail = output[-reach:].encode(errors="replace").translate(None, _NUMERALS)
        if len(ends := head[:_OUTLINE_END] + tail[-_OUTLINE_END:]) == _OUTLINE_BYTES:
            break
    return digests.of_bytes(ends)


def result(output: bytes, failed: bool) -> int:
    """Equal for results that differ only in noise."""
    if len(output) <= 2 * _END_BYTES:
        return digests.of_bytes(mask(output))
    # Cut at white space, which noise of another length cannot move across a word.
    head = output.rfind(b"\n", 0, _END_BYTES) + 1 or _END_BYTES
    tail = output.find(b"\n", len(output) - _END_BYTES, -1) + 1 or len(output) - _END_BYTES
    # Masking a long middle costs too much. A failure's verdict is at its ends, so there its
    # numbers can go; a success may show its progress anywhere.
    middle = output[head:tail].translate(None, _NUMERALS) if failed else output[head:tail]
    return digests.of_bytes(mask(output[:head]) + middle + mask(output[tail:]))


def mask(text: bytes) -> bytes:
    # `in` would try each of these as a number first, and raise and drop an exception.
    if text.find(b"\x1b") >= 0:
        text = _COLOUR.sub(b"", text)
    if _in_temporary_folder(text) or text.find(b"\\Temp") >= 0:
        text = _TEMPORARY.sub(b"#", text)
    words = text.split()
    for place, shape in enumerate(text.translate(_DIGITS_AS_ZERO).split()):
        if _ZERO in shape:
            if _is_named_noise(words, place):
                words[place] = b"#"
            elif len(shape) > _LONGEST_COUNT or not shape.isdigit():
                words[place] = (_mask_word if len(shape) > _CACHED_BYTES else _recall)(words[place])
    # Runners print a test's duration only when it is long enough.
    return b" ".join(words).replace(b" # ms)", b"").replace(b" (#)", b"")


def _mask_word(word: bytes) -> bytes:
    return _NOISY_WORD.sub(b"#", word)


# Paths and versions come up again and again.
_recall = lru_cache(maxsize=8_192)(_mask_word)


def _is_named_noise(words: list[bytes], place: int) -> bool:
    """Whether the words around this one say that it is an id, a duration or a time's date."""
    before = words[place - 1].strip(_PUNCTUATION).lower() if place else b""
    if before in _BEFORE_NOISE or (before == b"port" and len(words[place]) > 4):
        return True
    if before.endswith(b"id"):
        owner = before[:-2].rstrip(b"_-").rpartition(b"-")[2]
        if (owner or words[place - 2].strip(_PUNCTUATION).lower()) in _ID_OWNERS:
            return True
    if place + 1 == len(words):
        return False
    after = words[place + 1]
    return after.strip(_PUNCTUATION) in _UNITS or after[2:6:3] == b"::"
