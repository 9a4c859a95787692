"""Finds files and turns each into lines of UTF-8, however it was compressed or encoded."""

import codecs
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Final, cast

from inner_speech.formats import problems
from inner_speech.formats.problems import Unreadable

_CHUNK_BYTES: Final = 256 * 1024
_SUFFIXES: Final = tuple(
    kind + packing for kind in (".json", ".jsonl", ".ndjson") for packing in ("", ".gz", ".xz")
)
_GZIP: Final = b"\x1f\x8b"
_XZ: Final = b"\xfd7zXZ\x00"
_OTHER_PACKINGS: Final = {
    b"PK\x03\x04": "zip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"BZh": "bzip2",
    b"7z\xbc\xaf": "7z",
}
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS: Final = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# JSON begins in ASCII, so where there is no mark, the zero bytes give the encoding away.
_ZEROS: Final = {
    (False, True, True, True): "utf-32-le",
    (True, True, True, False): "utf-32-be",
    (False, True, False, True): "utf-16-le",
    (True, False, True, False): "utf-16-be",
}


class Overlong(bytes):
    """Stands for a line that was over the limit, and was not kept."""


def files_in(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """The JSON files at any depth, in a fixed order, without hidden ones."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def lines_of(stream: io.BufferedReader) -> Iterator[bytes]:
    """Each line without its ending, as soon as it has arrived. Raises `Unreadable`."""
    return chain.from_iterable(_split(_as_utf8(_unpacked(stream))))


def _unpacked(stream: io.BufferedReader) -> Iterator[bytes]:
    start = stream.peek(len(_XZ))
    for magic, name in _OTHER_PACKINGS.items():
        if start.startswith(magic):
            raise Unreadable(f"this is a {name} archive; unpack it, or use .gz or .xz")
    if not start.startswith((_GZIP, _XZ)):
        yield from iter(lambda: stream.read1(_CHUNK_BYTES), b"")
        return

    opened = gzip.open(stream) if start.startswith(_GZIP) else lzma.open(stream)  # noqa: SIM115
    try:
        with cast(io.BufferedIOBase, opened) as archive:
            yield from iter(lambda: archive.read1(_CHUNK_BYTES), b"")
    except EOFError:
        raise Unreadable("the archive is cut off; what came before the cut was read") from None
    except (gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise Unreadable(f"the archive is damaged ({error})") from None


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) >= 4:
            break
    if start[257:262] == b"ustar":
        raise Unreadable("this is a tar archive; unpack it and give the folder")
    encoding = _ZEROS.get(cast(tuple[bool, bool, bool, bool], tuple(not b for b in start[:4])))
    for mark, name in _MARKS:
        if start.startswith(mark):
            start, encoding = start[len(mark) :], name
            break
    if encoding in (None, "utf-8"):
        yield start
        yield from chunks
        return
    # Half a surrogate pair passes through as invalid UTF-8, so only its own line is refused.
    decoder = codecs.getincrementaldecoder(str(encoding))("surrogatepass")
    try:
        for chunk in chain([start], chunks):
            yield decoder.decode(chunk).encode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        raise Unreadable(f"the file begins as {encoding} but does not go on so") from None


def _split(chunks: Iterator[bytes]) -> Iterator[list[bytes]]:
    unfinished: list[bytes] = []
    size = 0
    after_return = False
    for chunk in chunks:
        if not chunk:
            continue
        # A CRLF may straddle two chunks.
        straddles = after_return and chunk.startswith(b"\n")
        after_return = chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        # As `split`, which looks at one byte at a time.
        lines = [line[:-1] for line in io.BytesIO(chunk[straddles:] + b"\n")]
        unfinished.append(lines[0])
        size += len(lines[0])
        overlong = size > problems.DOCUMENT_BYTES
        if overlong:
            unfinished.clear()
        if len(lines) > 1:
            lines[0] = Overlong(b"...") if overlong else b"".join(unfinished)
            unfinished = [lines.pop()]
            size = len(unfinished[0])
            yield lines
    if size:
        yield [Overlong(b"...") if size > problems.DOCUMENT_BYTES else b"".join(unfinished)]
