import codecs
import gzip
import io
import json
import lzma
import os
import sys
import zipfile

import pytest

from inner_speech.formats import files, problems, read
from inner_speech.protocol import limits
from tests.formats.support import lines, read_all, save

RECORDS = [
    {"task_id": "t", "type": "task_started", "goal": "Rename the café page\u2028today"},
    {"task_id": "t", "type": "action", "tool": "sh", "args": {"c": "ls"}, "status": "ok"},
    {"task_id": "t", "type": "cue_delivered", "cue_id": "c"},
]
CLEAN = lines(*RECORDS)
FIRST, SECOND, THIRD = CLEAN.split("\n")[:3]

AS_SAVED = {
    "clean": CLEAN,
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\t\n\n"),
    "no last newline": CLEAN.rstrip("\n"),
    "ctrl-z": CLEAN + "\x1a",
    "joined files with marks": "".join(f"\ufeff{line}\n" for line in (FIRST, SECOND, THIRD)),
    "two on a line": f"{FIRST}{SECOND}\n{THIRD}",
    "array": json.dumps(RECORDS),
    "pretty array": json.dumps(RECORDS, indent=2),
    "array of lines": f"[\n{FIRST},\n{SECOND},\n{THIRD}\n]",
    "array on a later line": f"{FIRST}\n[{SECOND},{THIRD}]",
    "pretty objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "utf-16 in gzip": gzip.compress(CLEAN.encode("utf-16")),
    **{
        f"utf-{width}{order}": CLEAN.encode(f"utf-{width}{order}")
        for width in (16, 32)
        for order in ("", "-le", "-be")
    },
}


@pytest.mark.parametrize("chunk_bytes", [7, 65_536])
@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, monkeypatch, form, chunk_bytes):
    monkeypatch.setattr(files, "_CHUNK_BYTES", chunk_bytes)
    assert read_all(save(tmp_path, AS_SAVED[form])) == (RECORDS, [])


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"Export of runs", "not JSON"),
        (b'{"task_id": "t", "type": "pha', "cut off"),
        (b'{"task_id": "t" "type": "phase"}', "column 17"),
        (b'{"task_id": "t", "type": "action", "tool": "sh"}', "status"),
        (b'{"type": "phase", "name": "x"}', "task_id"),
        (b'{"task_id": "t", "type": "dance"}', "type"),
        (b'{"task_id": "t", "type": "phase", "name": "caf\xe9"}', "save the file as UTF-8"),
        (b'{"task_id": "t", "args": ' + b"[" * 5_000 + b"]" * 5_000 + b"}", "deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_the_rest_is_read(tmp_path, bad, cause, place):
    content = CLEAN.encode().split(b"\n")
    content.insert(place, bad)
    path = save(tmp_path, b"\r\n".join(content))
    records, [problem] = read_all(path)
    assert records == RECORDS
    assert (problem.file, problem.line) == (str(path), place + 1)
    assert cause in problem.cause


def test_line_numbers_hold_when_a_crlf_straddles_two_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK_BYTES", 1)
    _, [problem] = read_all(save(tmp_path, (CLEAN + "\noops\n").replace("\n", "\r\n")))
    assert problem.line == 5


def test_a_cut_off_array_keeps_what_came_before(tmp_path):
    records, [problem] = read_all(save(tmp_path, json.dumps(RECORDS, indent=2)[:-12]))
    assert records == RECORDS[:2]
    assert (problem.line, "cut off" in problem.cause) == (16, True)


def test_reading_resumes_after_a_broken_element(tmp_path):
    text = json.dumps(RECORDS, indent=2).replace('"sh"', "sh")
    records, [problem] = read_all(save(tmp_path, text))
    assert records == [RECORDS[0], RECORDS[2]]
    assert "line 10" in problem.cause


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_a_cut_off_archive_gives_its_start(tmp_path, compress):
    many = [{"task_id": "t", "type": "phase", "name": str(n**7)} for n in range(3_000)]
    archive = compress(lines(*many).encode())
    records, [problem] = read_all(save(tmp_path, archive[: len(archive) // 2]))
    assert len(records) > 500
    assert records == many[: len(records)]
    assert "archive is cut off" in problem.cause


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("runs.jsonl", CLEAN)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n\n", "empty"),
        ("[]", "empty array"),
        ('{"name": "a-package", "version": "1"}', "unknown format"),
        ("task_id,type\nt,phase\n", "not JSON"),
        (zipped(), "zip archive"),
        (b"\x1f\x8b" + b"\xff" * 50, "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_gets_one_message_and_the_next_is_read(tmp_path, content, cause):
    records, [problem] = read_all(save(tmp_path, content), save(tmp_path, CLEAN, "good"))
    assert records == RECORDS
    assert cause in problem.cause


def test_a_missing_file_is_named(tmp_path):
    _, [problem] = read_all(tmp_path / "gone")
    cause = "cannot be read: No such file or directory; check the path"
    assert str(problem) == f"{tmp_path / 'gone'}: {cause}"


def test_a_record_over_the_limit_is_refused(tmp_path):
    huge = {"task_id": "t", "type": "phase", "name": "x" * limits.RECORD_BYTES}
    records, [problem] = read_all(save(tmp_path, CLEAN + lines(huge) + CLEAN))
    assert (records, problem.line) == (RECORDS * 2, 4)


def test_a_line_or_document_over_the_limit_is_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(problems, "DOCUMENT_BYTES", 200)
    monkeypatch.setattr(files, "_CHUNK_BYTES", 50)
    records, [problem] = read_all(save(tmp_path, CLEAN + "x" * 500 + "\n" + CLEAN))
    assert (records, problem.line) == (RECORDS * 2, 4)
    assert "over the limit" in problem.cause
    records, [problem] = read_all(save(tmp_path, RECORDS))
    assert (records, "over the limit" in problem.cause) == ([], True)


def test_a_folder_is_read_in_order_and_files_without_runs_are_passed_over(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / ".git").mkdir()
    save(tmp_path, gzip.compress(THIRD.encode()), "b/2.jsonl.gz")
    save(tmp_path, SECOND, "b/1.JSON")
    save(tmp_path, FIRST, "a.jsonl")
    save(tmp_path, FIRST, ".git/a.jsonl")
    save(tmp_path, "# Notes", "README.md")
    config = save(tmp_path, {"model": "small"}, "config.json")
    assert read_all(tmp_path) == (RECORDS, [])

    reading = read([tmp_path])
    assert len(list(reading)) == 3
    assert reading.skipped == [str(config)]
    done, total = reading.progress()
    assert done == total > 0


def test_a_folder_without_runs_is_a_problem(tmp_path):
    assert "no .json" in read_all(tmp_path)[1][0].cause
    save(tmp_path, {"model": "small"}, "config.json")
    assert "no file here holds" in read_all(tmp_path)[1][0].cause


def test_a_line_of_standard_input_is_read_before_the_pipe_closes(monkeypatch):
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        pipe.write(f"{FIRST}\n".encode())
        assert next(iter(read(["-"]))).type == "task_started"
