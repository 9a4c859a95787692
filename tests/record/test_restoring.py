"""A restart, with the record whole, damaged or impossible to write."""

import resource
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from inner_speech.gateway import metrics
from inner_speech.gateway.backends import local
from inner_speech.record.folder import Folder
from tests.record.support import EAGER, failure, said

GOLDEN = Path(__file__).with_name("format-1")
GOLDEN_CUE = "cue-6fb6f05c214696a46095"
THEN = 1_800_000_000.0


@contextmanager
def room_for(size):
    """Past that size, the system refuses a write as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def counted(name):
    return metrics.REGISTRY.get_sample_value(f"inner_speech_gateway_{name}_total")


def test_an_entry_is_written_as_format_1_has_it(user, clock):
    clock.now = THEN
    user.start().post(said())
    (file,) = user.files()
    assert file.parent.name == "23d914ff00e7278a95b235aa98106fe5"
    assert file.read_bytes() == (
        b'{"task_id":"t","type":"message","role":"assistant","text":"Looking.",'
        b'"kept":{"format":1,"received":1800000000.0,"revision":0}}\n'
    )


@pytest.mark.parametrize("pruned", [False, True])
def test_a_record_in_format_1_opens_whole(user, clock, cli, pruned):
    clock.now = THEN + 10
    shutil.copytree(GOLDEN, user.folder.root)
    if pruned:
        user.files()[0].unlink()
    # The second failure draws a cue only under the policy that the record holds.
    assert user.start().cue().cue_id == GOLDEN_CUE
    status, out, err = cli("replay", "--local", "--json")
    assert (status, err, out.count(GOLDEN_CUE)) == (0, "", 1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda line: b"\0" * len(line),
        lambda line: line[:30] + b"\n",
        lambda line: line[:-20],
        lambda line: line.replace(b"Look", b"\xff\xfe"),
        lambda line: line.replace(b'"t"', b'"u"'),
        lambda line: line.replace(b'"received":', b'"received":9999'),
        lambda line: line.replace(b'"format":1', b'"format":2'),
        lambda line: b"[" * 100_000 + b"\n",
    ],
    ids=["zeros", "cut", "joined", "not-text", "other-task", "time", "newer", "deep"],
)
def test_damage_costs_only_its_entry_and_is_told(user, cli, logged, spoil):
    first = user.start()
    first.post(failure(), said(), failure(), failure())
    cue, (file,), before = first.peek(), user.files(), counted("damaged_entries")
    lines = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join([lines[0], spoil(lines[1]), *lines[2:]]))

    assert user.start().cue() == cue
    (warning,) = (line for line in logged if line["log_level"] == "warning")
    assert (warning["file"], warning["line"], warning["count"]) == (str(file), 2, 1)
    assert counted("damaged_entries") == before + 1
    status, out, err = cli("replay", "--local", "--json")
    assert (status, out.count(cue.cue_id), err.count("\n")) == (1, 1, 1)
    assert f"{file}: line 2: the entry is" in err


def test_a_damaged_entry_is_told_with_the_field_that_is_wrong(user, cli):
    user.start().post(failure(), said())
    (file,) = user.files()
    file.write_bytes(file.read_bytes().replace(b'"tool":', b'"tol":'))

    assert "line 1: the entry is damaged: tool" in cli("replay", "--local").err


def test_a_cue_that_damage_has_moved_is_not_given_again(user):
    first = user.start()
    first.post(*[failure()] * 4)
    assert first.cue()
    (file,) = user.files()
    file.write_bytes(b"x" + file.read_bytes()[1:])
    assert user.start().cue() is None


@pytest.mark.parametrize(("cut", "revision"), [(1, 4), (20, 3)])
def test_a_torn_last_line_does_not_spoil_the_next(user, cut, revision):
    user.start().post(failure(), failure(), said())
    (file,) = user.files()
    file.write_bytes(file.read_bytes()[:-cut])
    user.start().post(failure())
    assert user.start().cue().workspace_revision == revision


@pytest.mark.parametrize("spoiled", [b'{"task', b'"state":"'])
def test_if_a_files_state_is_damaged_the_file_before_it_serves(user, logged, spoiled):
    user.start(record_megabytes=0.05).post(failure(), said(text="word " * 700), said(), failure())
    _, latest = user.files()
    latest.write_bytes(latest.read_bytes().replace(spoiled, spoiled + b"////", 1))
    second = user.start()
    second.post(failure())
    assert second.cue().workspace_revision == 5
    assert [line["line"] for line in logged] == [1]


@pytest.mark.parametrize("written_first", [0, 1])
def test_a_full_disk_stops_no_cue_and_the_task_is_whole_once_there_is_room(
    user, logged, written_first
):
    first, before = user.start(), counted("unwritten_records")
    first.post(*[said()] * written_first)
    with room_for(150):
        first.post(failure(), failure(), failure())
        cue = first.peek()
    assert cue.rule == "repeated-failure"
    assert counted("unwritten_records") == before + 3
    first.post(said())
    assert user.start().cue() == cue
    assert [line["event"][:23] for line in logged] == ["cannot write the record"]


def test_a_task_that_left_memory_comes_back_from_its_files(user, monkeypatch):
    monkeypatch.setattr(local, "_TASKS_IN_MEMORY", 1)
    running = user.start()
    for task_id in "ababab":
        running.post(failure(task_id))
    assert running.cue("a") and running.cue("b")


def test_a_restart_does_not_revive_what_has_expired_or_gone_idle(user, clock):
    user.start().post(*[failure()] * 3, failure("half"), failure("half"))
    clock.now += 601
    assert user.start().cue() is None
    clock.now += 6 * 3600
    later = user.start()
    later.post(*[failure("half")] * 3)
    assert later.cue("half").workspace_revision == 3


def test_entries_are_restored_under_the_policy_that_they_met(user):
    user.policy.write_text(EAGER)
    first = user.start()
    first.post(failure(), failure())
    cue = first.peek()
    user.policy.unlink()
    assert cue and user.start().cue() == cue


def test_a_lost_policy_is_told(user, cli, logged):
    user.policy.write_text(EAGER)
    user.start().post(failure(), failure())
    user.policy.unlink()
    shutil.rmtree(user.folder.policies)
    running = user.start()
    running.post(failure())
    assert "a policy is missing" in logged[-1]["event"]
    status, _, err = cli("replay", "--local")
    assert (status, err.count("a policy is missing")) == (1, 1)


def test_the_folder_may_be_deleted_under_a_running_gateway(user):
    running = user.start()
    running.post(failure(), failure())
    shutil.rmtree(user.folder.data)
    running.post(failure())
    assert running.cue() is None
    assert len(user.files()[0].read_bytes().splitlines()) == 1


def test_a_process_that_never_lets_go_of_the_lock_stops_no_cue(user, monkeypatch):
    monkeypatch.setattr("inner_speech.record.folder._LOCK_SECONDS", 0.01)
    running = user.start()
    with Folder().locked():
        running.post(*[failure()] * 3)
        assert running.peek()
    assert user.start().cue()
