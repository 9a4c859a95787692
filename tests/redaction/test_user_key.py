import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from inner_speech import wire
from inner_speech.analysis.replay import Replay
from inner_speech.engine import Engine
from inner_speech.protocol import Phase
from inner_speech.redaction import Redactor, masks, scrub, user_key

EVENT = Phase(task_id="t", name="password=hunter2")
GUESS = "password=REDACTED_" + masks.digest(b"", "t", b"hunter2").decode()
MASKING = (
    "from inner_speech.protocol import Phase; from inner_speech.redaction import Redactor;"
    "print(Redactor().apply(Phase(task_id='t', name='password=hunter2')).name)"
)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("INNER_SPEECH_DATA", str(tmp_path / "home"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    user_key.get.cache_clear()
    yield tmp_path / "home"
    user_key.get.cache_clear()


def masked():
    user_key.get.cache_clear()
    return Redactor().apply(EVENT).name


def test_a_users_processes_share_one_private_key_even_if_they_start_together(home):
    def run(_):
        return subprocess.check_output([sys.executable, "-c", MASKING], text=True).strip()

    with ThreadPoolExecutor() as pool:
        assert set(pool.map(run, range(2))) == {masked()} != {GUESS}
    assert [(path.name, path.stat().st_mode & 0o777) for path in home.iterdir()] == [
        ("mask-key.v1", 0o600)
    ]


def test_a_stored_key_gives_the_masks_that_it_always_gave(home):
    home.mkdir()
    (home / "mask-key.v1").write_bytes(bytes(range(32)))
    assert masked() == "password=REDACTED_xkmkwwwqhrjn"


def test_with_no_home_the_temporary_folder_keeps_the_key(home):
    home.write_text("no folder can be made here")
    assert masked() != GUESS
    assert (home.parent / f"inner-speech-{os.geteuid()}/mask-key.v1").read_bytes() == user_key.get()


def test_with_nowhere_to_write_and_an_emptied_key_masks_still_cannot_be_guessed(home, monkeypatch):
    home.mkdir()
    (home / "mask-key.v1").touch()
    monkeypatch.setattr("tempfile.tempdir", str(home / "mask-key.v1"))
    assert masked() == masked() != GUESS


def test_a_cues_id_is_the_same_under_any_key_and_the_engine_reads_none(home):
    call = {"task_id": "t", "type": "action", "tool": "login", "status": "error", "output": "No"}
    event = wire.parse_input(call | {"args": {"password": "hunter2"}})
    ids = [
        [each.cue.cue_id for each in Replay(Engine()).apply_all([sent] * 3) if each.cue]
        for sent in (event, Redactor(key="a").apply(event), Redactor(key="b").apply(event))
    ]
    assert ids[0] == ids[1] == ids[2] != []
    assert scrub(EVENT.name) == "password=REDACTED"
    assert not home.exists()
