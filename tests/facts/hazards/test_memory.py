import pytest

from inner_speech.facts.hazards import remember
from inner_speech.shell import read
from tests.facts.hazards.judging import ROUTINE, verdict

GOLDEN = bytes.fromhex("0109042f73727601eff973f902be43004304248d008d035c756f7b05efe800e6")


def test_the_stored_format_does_not_change():
    command = "mkdir a/b; sed -i 1d src/c.py; git branch d; cd /srv"
    assert remember(b"", read(command)).hex() == GOLDEN.hex()


def test_a_task_that_only_looks_stores_nothing():
    assert remember(b"", read("ls | grep a; git status; pytest")) == b""
    assert remember(b"", None) == b""


def test_doing_the_same_again_adds_nothing():
    script = read("mkdir a; touch b")
    once = remember(b"", script)
    assert remember(once, script) == once


def test_the_record_is_bounded_and_keeps_folders_longest():
    calls = ["mkdir data", *(f"touch f{n}.py" for n in range(200))]
    own = b""
    for call in [*calls, "cd " + "é" * 40]:
        own = remember(own, read(call))
    assert len(own) <= 363
    assert verdict(*calls, "rm -rf data") == ROUTINE
    assert verdict(*calls, "git checkout f0.py") == ROUTINE


@pytest.mark.parametrize("record", [b"\x01", b"\x01\x00\xff", b"\x01\x00\x00ab", b"\x09\x01\x00"])
def test_an_unreadable_record_counts_as_empty(record):
    assert remember(record, read("mkdir a")) == remember(b"", read("mkdir a"))


def test_an_edit_tools_files_are_the_tasks_own():
    written = ("/srv/shop/src/a.py",)
    assert verdict("git checkout src/a.py", written=written) == ROUTINE
    assert verdict("git reset --hard", written=written) == ROUTINE
    assert verdict("git checkout lib/a.py", written=written) == "discard-work"
    assert verdict("rm -rf src", written=written) == "delete-files"
