"""The task's record of what it made or edited itself.

This is stored state. Format 1:

    version (1)  flags (1)  length of folder (1)  folder (UTF-8)  entries (5 each, oldest first)

An entry is a kind (1), a hash of the last name in the path (2), a hash of the name before it
(7 bits, 0 if there is none; the high bit marks an absolute path) and a hash of the last name's
first three characters (1), for globs. Hashes are CRC-32, cut. Only the last two names are kept
because we rarely know the shell's folder, so one file goes by several paths. A glimpse has, in
place of the last hash, the lines that were read, in fours.

A record in any other format is read as empty.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import repeat
from operator import attrgetter
from struct import Struct
from typing import Final
from zlib import crc32

from inner_speech.shell.limits import MAX_PATH

VERSION: Final = 1
MAX_ENTRIES: Final = 256
FILES_WITHIN: Final = 56
"""Past this many entries, each new one takes the place of a file, while there is any."""
MAX_FOLDER: Final = 80
_SIZE: Final = 5
_head: Final = Struct("3B").pack
_pack_entry: Final = Struct(">BHBB").pack

# What the record's flags say, lowest bit first.
_FLAGS: Final = (
    "edited",
    "untraced",
    "scripted",
    "settled",
    "armed",
    "branched",
    "shared",
    "strays",
)
_UNPACKED: Final = [[bool(byte >> bit & 1) for bit in range(len(_FLAGS))] for byte in range(256)]
_PACKED: Final = {tuple(flags): byte for byte, flags in enumerate(_UNPACKED)}
_flags_of: Final = attrgetter(*_FLAGS)

# Kinds of entry.
FOLDER: Final = 1  # it made this folder
PARENT: Final = 2  # it may have made this folder: one that it made, or its output, is in it
FILE: Final = 3  # it wrote this file
PROJECT: Final = 4  # it edited a file below this folder, which was there before
THING: Final = 5  # a branch, table, volume and so on; or a variable that holds a scratch path
GLIMPSE: Final = 6  # it read only part of this file
_GLIMPSES: Final = 4


def _hash(text: str) -> int:
    return crc32(text.encode("utf-8", "replace"))


@lru_cache(maxsize=1024)
def _entry(kind: int, path: str) -> bytes:
    head, _, name = path.rpartition("/")
    parent = _hash(head.rpartition("/")[2]) % 127 + 1 if head else 0
    if path[:1] in "/~":
        parent |= 128
    return _pack_entry(kind, _hash(name) & 0xFFFF, parent, _hash(name[:3]) & 255)


class Ownership:
    __slots__ = ("cwd", "entries", *_FLAGS)

    edited: bool  # it has changed the working tree
    untraced: bool  # ... in files that this record does not name
    scripted: bool  # it has run something that may have made folders unseen
    settled: bool  # the shell plainly keeps its folder between calls
    armed: bool  # it has written a file that may make folders when it is run
    branched: bool  # it is on a git branch that it made
    shared: bool  # git has shown changes that it did not make
    strays: bool  # ... or new files that it did not make

    def __init__(self, record: bytes) -> None:
        flags, self.cwd, self.entries = 0, "", b""
        if len(record) >= 3 and record[0] == VERSION:
            end = 3 + record[2]
            if end <= len(record) and (len(record) - end) % _SIZE == 0:
                flags, self.entries = record[1], record[end:]
                if end > 3:
                    self.cwd = record[3:end].decode("utf-8", "replace")
        self.edited, self.untraced, self.scripted, self.settled, *more = _UNPACKED[flags]
        self.armed, self.branched, self.shared, self.strays = more

    def dump(self) -> bytes:
        cwd = self.cwd.encode("utf-8", "replace")
        if len(cwd) > MAX_FOLDER:
            cwd = b""
        flags = _PACKED[_flags_of(self)]
        if not (flags or cwd or self.entries):
            return b""
        return _head(VERSION, flags, len(cwd)) + cwd + self.entries

    def add(self, kind: int, path: str) -> None:
        entry = _entry(kind, path[-MAX_PATH:])
        entries = self.entries
        if entries.find(entry) % _SIZE == 0:
            return
        if len(entries) >= FILES_WITHIN * _SIZE:
            # The oldest file goes first: forgetting a folder is what causes a needless cue.
            kinds = entries[::_SIZE]
            place = kinds.find(GLIMPSE if GLIMPSE in kinds else FILE)
            if place >= 0 or len(kinds) >= MAX_ENTRIES:
                at = max(place, 0) * _SIZE
                entries = entries[:at] + entries[at + _SIZE :]
                self.untraced |= GLIMPSE not in kinds
        self.entries = entries + entry

    def has(self, kind: int, path: str) -> bool:
        return bool(self._find(kind, path))

    def _find(self, kind: int, path: str) -> bytes:
        entries = self.entries
        if kind not in entries[::_SIZE]:
            return b""
        entry, at = _entry(kind, path[-MAX_PATH:]), -1
        while (at := entries.find(entry[:3], at + 1)) >= 0:  # of this kind and last name
            if at % _SIZE == 0:
                low, high = sorted((entries[at + 3], entry[3]))
                # The parents agree, or a bare name meets an absolute path that ends in it.
                if low & 127 == high & 127 or (low == 0 and high >= 128):
                    return entries[at : at + _SIZE]
        return b""

    def glimpsed(self, path: str) -> int:
        """How many lines of a file were read, if that was only a part of it."""
        return 4 * found[-1] if (found := self._find(GLIMPSE, path)) else 0

    def has_prefix(self, prefix: str) -> bool:
        """Whether it made something whose name may start with these three or more characters."""
        stem = _hash(prefix[:3]) & 255
        pairs = zip(self.entries[::_SIZE], self.entries[4::_SIZE], strict=True)
        return len(prefix) >= 3 and any(kind <= FILE and code == stem for kind, code in pairs)

    def within(self, path: str) -> bool:
        """Whether the path is a folder that the task made, or is below one."""
        if FOLDER not in self.entries[::_SIZE]:
            return False
        return any(map(self.has, repeat(FOLDER), lineage(path)))

    def add_thing(self, sort: str, name: str) -> None:
        self.add(THING, f"{sort} {name}".replace("/", " "))

    def has_thing(self, sort: str, name: str) -> bool:
        return self.has(THING, f"{sort} {name}".replace("/", " "))


def is_spent(record: bytes) -> bool:
    """Whether running another script can add nothing to the record, seen without loading it."""
    if len(record) < 3 or record[0] != VERSION:
        return False
    edited, untraced, scripted, _, armed, *_ = _UNPACKED[record[1]]
    return edited and untraced and (scripted or not armed)


def has_glimpses(record: bytes) -> bool:
    return len(record) > 3 and GLIMPSE in record[3 + record[2] :: _SIZE]


def with_glimpse(record: bytes, path: str, lines: int) -> bytes:
    """Notes that these lines were read and more are left; with 0, that the end was reached.

    Many reads are partial, so this works on the record without loading it.
    """
    entry = _entry(GLIMPSE, path[-MAX_PATH:])
    if not (lines or entry[:3] in record):
        return record
    if len(record) < 3 or record[0] != VERSION:
        record = bytes((VERSION, 0, 0))
    start, fours = 3 + record[2], (lines + 3) // 4
    at = record.find(entry[:3], start)
    if at >= 0 and (at - start) % _SIZE == 0 and at + _SIZE <= len(record):
        fours += record[at + _SIZE - 1]
    else:
        kinds = record[start::_SIZE]
        is_full = len(kinds) >= FILES_WITHIN or kinds.count(GLIMPSE) >= _GLIMPSES
        if not lines or (is_full and GLIMPSE not in kinds):
            return record
        at = start + kinds.find(GLIMPSE) * _SIZE if is_full else len(record)
    record = record[:at] + record[at + _SIZE :]
    return record + entry[:-1] + bytes((min(255, fours),)) if lines else record


def lineage(path: str) -> Iterator[str]:
    """The path and the folders above it, nearest first, up to sixteen."""
    for _ in range(16):
        if not path or path in ("~", "..") or path.endswith("/.."):
            return
        yield path
        path = path.rpartition("/")[0]
