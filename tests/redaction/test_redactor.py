import re
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inner_speech.protocol import Action, BadRecord, Intent
from inner_speech.redaction import Redactor
from inner_speech.wire import catalog, parse_input, to_avro, to_json
from inner_speech.wire.json_text import NESTING
from tests.redaction.test_secrets import BEGIN, END, LINE, RANDOM, shown
from tests.wire.samples import full

KEY = "ghp_" + RANDOM


def action(task_id="t", **fields):
    return Action(task_id=task_id, tool="bash", status="ok", **fields)


def output(text, task_id="t", **options):
    return Redactor(**options).apply(action(task_id, output=text)).output


def test_equal_secrets_get_equal_masks_wherever_they_stand():
    event = action(args={"password": "hunter2"}, output="db://me:hunter2@host")
    redacted = Redactor().apply(event)
    assert redacted.output == f"db://me:{redacted.args['password']}@host"
    assert event.args == {"password": "hunter2"}


def test_different_secrets_get_different_masks():
    assert len({output(f"password=hunter{number}") for number in range(1000)}) == 1000


def test_a_mask_depends_on_the_task_and_the_key():
    masks = {output(KEY), output(KEY, "other"), output(KEY, key="a"), output(KEY, key="b" * 500)}
    assert len(masks) == 4


def test_a_mask_never_changes_between_releases():
    assert output(KEY, key="k") == "REDACTED_xwnqyyhrpzxp"


def test_a_mask_is_one_plain_shell_word():
    assert shlex.quote(output(KEY)) == output(KEY) != KEY


def test_a_clean_record_is_returned_itself():
    event = action(args={"command": ["ls", {"a": 1.5}]}, output="fine")
    assert Redactor().apply(event) is event


@pytest.mark.parametrize("name", catalog.INPUTS)
def test_all_free_text_is_redacted_and_no_id_is(name):
    ids = {
        "task_id",
        "fleet",
        "event_id",
        "agent_id",
        "call_id",
        "batch_id",
        "job_id",
        "cue_id",
        "id",
    }
    ids |= {"job_id", "tool", "member", "refs", "evidence_refs", "depends_on"}
    record = full(catalog.INPUTS[name])
    # Each text of the sample is its field's name and an é.
    before = set(re.findall(r'"(\w+)[ 0-9]* é"', to_json(record).decode()))
    redacted = Redactor(patterns=["é"]).apply(record)
    assert set(re.findall(r'"(\w+)[ 0-9]* é"', to_json(redacted).decode())) == before & ids
    assert parse_input(redacted.model_dump(mode="json")) == redacted


def test_the_deepest_arguments_that_the_wire_accepts_are_redacted():
    args = KEY
    for _ in range(NESTING - 1):
        args = {"a": args}
    assert KEY.encode() not in to_json(Redactor().apply(action(args=args)))


def test_arguments_that_hold_themselves_are_refused():
    args = []
    args.append(args)
    with pytest.raises(BadRecord, match="args"):
        Redactor().apply(action(args=args))


def test_text_that_is_not_unicode_is_redacted_all_the_same():
    event = Intent(task_id="t", tool="x", args=f"\udcff {KEY}")
    assert shown(Redactor().apply(event).args) == "\udcff §"


@pytest.mark.parametrize("unit", ["a line of output\n", "word ", "x", "語"])
def test_huge_text_keeps_both_ends(unit):
    text = unit * 200_000
    head, marker, tail = re.split(r"\n(TRIMMED_\d+_BYTES_[g-z]{12})\n", output(text))
    assert text.startswith(head)
    assert text.endswith(tail)
    assert all(20_000 < len(end.encode()) < 25_000 for end in (head, tail))
    assert marker not in output(text[:100_000] + "?" + text[100_001:])


def test_trimming_keeps_lines_whole():
    lines = set(output("a line of output\n" * 10_000).splitlines())
    assert {line for line in lines if "TRIMMED" not in line} == {"a line of output"}


def test_text_at_the_limit_is_kept_and_the_limit_can_be_raised():
    assert output("x" * 65_536) == "x" * 65_536
    assert "TRIMMED" in output("x" * 65_537)
    assert "TRIMMED" not in output("x" * 65_537, trim_bytes=100_000)


def test_a_key_that_lies_across_the_cut_does_not_leak():
    text = "x\n" * 10_000 + f"{BEGIN}\n" + f"{LINE}\n" * 50 + f"{END}\n" + "x\n" * 50_000
    assert RANDOM not in output(text)


def test_a_long_command_keeps_its_middle():
    script = "echo a\n" * 20_000 + "rm -rf /data\n" + "echo b\n" * 20_000
    redacted = Redactor().apply(action(args={"command": script, "content": script}))
    assert redacted.args["command"] == script
    assert "TRIMMED" in redacted.args["content"]
    assert Redactor().apply(action(args=script)).args == script
    assert "TRIMMED" in Redactor().apply(action(args=script * 4)).args


@pytest.mark.parametrize(
    ("kind", "value", "lookalike"),
    [
        ("email", "first.last+a@mail.example.test", "git@example.test"),
        ("phone", "+44 20 7946 0958", "1+2345678901"),
        ("phone", "(212) 555-0147", "2030-01-31"),
        ("card", "4111 1111 1111 1111", "4111 1111 1111 1112"),
        ("ssn", "078-05-1120", "1078-05-1120"),
        ("iban", "GB82 WEST 1234 5698 7654 32", "GB83 WEST 1234 5698 7654 32"),
        ("ip", "8.8.4.4", "127.0.0.1"),
    ],
)
def test_personal_data_is_masked_by_choice(kind, value, lookalike):
    text = f"a {value}, b {lookalike}"
    assert output(text) == text
    assert shown(output(text, personal=[kind])) == f"a §, b {lookalike}"
    assert output(text, personal=True) == output(text, personal=[kind])


def test_secrets_can_be_left_alone():
    event = action(args={"password": "hunter2", "a": ["--password", "b"]}, output=KEY)
    assert Redactor(secrets=False).apply(event) is event


def test_an_operators_pattern_masks_its_match_or_its_secret_group():
    patterns = [r"CUST-(\d+)", r"badge (?P<secret>\pL+)"]
    assert shown(output("CUST-12, badge Zoë!", patterns=patterns)) == "§, badge §!"


@pytest.mark.slow
@pytest.mark.parametrize("pattern", [r"(a+)+$", r"(a|aa)*b", r"a(.*b)?"])
def test_a_pattern_that_would_never_end_by_backtracking_ends(pattern):
    assert output("a" * 30_000 + "!", patterns=[pattern]).endswith("!")


PIECES = [
    *(
        KEY,
        BEGIN,
        END,
        LINE,
        "hunter2",
        "REDACTED_",
        "ghjkmnpqrstv",
        "Bearer ",
        "a@b.cd",
        "8.8.4.4",
    ),
    *("password", "token", "API_KEY", "--password ", "curl -u a:", "://", "Cookie: ", "mysql -p"),
    *"=:\"'\\\n @.,;$(-_é1",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
ARGS = st.recursive(
    TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=4
)


@pytest.mark.slow
@pytest.mark.parametrize(
    "redactor", [Redactor(), Redactor(personal=True, patterns=[r"[A-Z]{4}", r"\w ."], key="k")]
)
@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(ARGS, TEXTS)
def test_redacting_twice_is_redacting_once(redactor, args, text):
    once = redactor.apply(action(args=args, output=text))
    assert redactor.apply(once) == once


def test_trimming_twice_is_trimming_once():
    once = output(f"password=hunter2 {KEY} and so on\n" * 3000)
    assert "TRIMMED" in once
    assert output(once) == once


@pytest.mark.parametrize("text", ["mysql -p{}", "sshpass -p {} ssh db", "redis-cli -a {}"])
def test_a_texts_length_in_avro_does_not_hide_its_secret(text):
    for spaces in range(64):
        value = to_avro(action(output=text.format(RANDOM[:12]) + " " * spaces))
        assert RANDOM[:8].encode() not in Redactor().mask(value)
