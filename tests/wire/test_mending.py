import json
from datetime import UTC, datetime

import pytest

from inner_speech import wire
from inner_speech.protocol import Action, BadRecord

ACTION = {"task_id": "7", "type": "action", "tool": "bash", "args": [1], "status": "error"}
TEXT = json.dumps(ACTION)


def decode(fields):
    return wire.decode_input(json.dumps(fields).encode())


@pytest.mark.parametrize(
    "value",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        b"\xfe\xff" + TEXT.encode("utf-16-be"),
        f" \t\r\n{TEXT}\r\n".encode(),
        json.dumps(ACTION, indent=2).encode(),
    ],
)
def test_json_as_it_is_really_saved_gives_the_clean_event(value):
    assert wire.decode_event(value) == Action(**ACTION)


@pytest.mark.parametrize(
    "change",
    [
        {"type": "ACTION"},
        {"status": " Error "},
        {"task_id": 7},
        {"task_id": 7.0, "status": "ERROR"},
        {"output": None, "at": None, "fleet": None},
        {"at": ""},
        {"not_a_field": {"a": 1}},
    ],
)
def test_a_harmless_difference_gives_the_clean_event(change):
    assert decode(ACTION | change) == Action(**ACTION)


@pytest.mark.parametrize("spelt", ["TaskStarted", "task-started", "Task Started", "TASK_STARTED"])
def test_a_type_may_be_spelt_in_any_style(spelt):
    assert decode({"task_id": "t", "type": spelt, "goal": "g"}).type == "task_started"


def test_enums_are_mended_in_either_direction_and_inside_lists():
    item = {"task_id": "t", "type": "item", "id": 4, "statement": "s"}
    mended = decode(item | {"kind": "Weak-Signal", "status": "OBSERVED_ONCE"})
    assert (mended.kind, mended.status, mended.id) == ("weak_signal", "observed-once", "4")
    plan = decode(
        {"task_id": "t", "type": "plan", "steps": [{"text": "A", "status": "inProgress"}]}
    )
    assert (plan.steps[0].text, plan.steps[0].status) == ("A", "in_progress")


def test_an_outcome_is_mended_too():
    outcome = decode({"task_id": 1, "type": "CueOutcome", "cue_id": "c", "verdict": "Helpful"})
    assert outcome.verdict == "helpful"


def test_avro_is_mended_as_json_is():
    at = datetime(2030, 1, 1, microsecond=1, tzinfo=UTC)
    shouted = Action.model_construct(**ACTION | {"status": "ERROR", "at": at})
    assert wire.decode_event(wire.to_avro(shouted)) == Action(**ACTION, at=at)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("status", ["error", "ERROR"])
@pytest.mark.parametrize(
    ("at", "microsecond"),
    [
        (1900000000, 0),
        (1900000000.25, 250000),
        (1900000000123, 123000),
        (1900000000123456, 123456),
        (1900000000123456789, 123456),
        (1.9e18, 0),
        ("2030-03-17T17:46:40", 0),
        ("2030-03-17 17:46:40.123456", 123456),
        ("2030-03-17T19:46:40.123456789+02:00", 123456),
        ("2030-03-17 17:46:40 UTC", 0),
        ("2030-03-17 18:46:40.5 +0100 CET", 500000),
    ],
)
def test_a_time_may_be_an_epoch_or_have_no_zone(at, microsecond, status, as_text):
    event = decode(ACTION | {"at": str(at) if as_text else at, "status": status})
    assert event.at == datetime(2030, 3, 17, 17, 46, 40, microsecond, UTC)


def test_a_leap_second_is_the_second_before_it():
    assert decode(ACTION | {"at": "2016-12-31T23:59:60Z"}).at.second == 59


@pytest.mark.parametrize(
    ("output", "text"),
    [({"é": [1, None]}, '{"é":[1,null]}'), ([], "[]"), (False, "false"), (0, "0"), (1.5, "1.5")],
)
def test_an_output_that_is_json_becomes_its_text(output, text):
    assert decode(ACTION | {"output": output}).output == text


def test_one_text_stands_for_a_list_of_one():
    started = {"task_id": "t", "type": "task_started", "goal": "g", "constraints": "no pushes"}
    assert decode(started).constraints == ["no pushes"]


def test_an_empty_optional_enum_is_absent():
    assert decode({"task_id": "t", "type": "task_finished", "outcome": ""}).outcome is None


def _action(**fields):
    return wire.parse_input(
        {"task_id": "t", "type": "action", "tool": "sh", "status": "error", **fields}
    )


@pytest.mark.parametrize(
    ("given", "code"),
    [(2, 2), ("2", 2), (" 2 ", 2), (2.0, 2), ("-9", -9), (3221225477, 3221225477), ("", None)],
)
def test_an_exit_code_is_a_whole_number_however_it_is_written(given, code):
    assert _action(exit_code=given).exit_code == code


@pytest.mark.parametrize(("given", "job"), [(71, "71"), ("b7x", "b7x"), (None, None)])
def test_a_jobs_id_is_text(given, job):
    assert _action(job_id=given).job_id == job


@pytest.mark.parametrize(
    ("field", "given"),
    [
        *(("exit_code", odd) for odd in (True, 1.5, "one", [1], {}, 2**32, 10**400, "9" * 10**5)),
        *(("job_id", odd) for odd in (True, ["a"], {}, "j" * 513)),
        *(("tool", odd) for odd in ("", None, ["a"], "t" * 513)),
        ("not_run", "forgotten"),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_any_other_is_refused_by_name(field, given):
    with pytest.raises(BadRecord, match=field):
        _action(**{field: given})
