"""Each way to write a secret, with many made-up secrets, bare and as tools pass text on."""

import json
import random
import string
from pathlib import Path

import pytest

from inner_speech.protocol import Intent
from inner_speech.redaction import Redactor, scrub
from tests.redaction.test_secrets import RANDOM, redact, shown


def lines(name):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return [line.replace("¶", "\n") for line in text.splitlines() if not line.startswith("#")]


WRAPPINGS = (
    str,
    lambda text: f"before\r\n{text}\r\n".replace("\r\n", "\n").replace("\n", "\r\n"),
    lambda text: json.dumps({"code": 0, "stdout": text + "\n"}),
    lambda text: repr({"code": 0, "stdout": f"before\n{text}\n"}),
)


@pytest.mark.parametrize("form", lines("forms.txt"))
def test_a_secret_is_masked_however_it_is_written(form):
    chance = random.Random(form)
    for wrap in WRAPPINGS * 3:
        secret = "".join(chance.choices(string.ascii_letters + string.digits, k=24))
        masked = redact(wrap(form.replace("§", secret)))
        assert not any(secret[start : start + 6] in masked for start in range(19)), masked
        assert redact(masked) == masked


@pytest.mark.parametrize("text", lines("ordinary.txt"))
def test_ordinary_text_is_left_alone(text):
    for wrap in WRAPPINGS:
        assert redact(wrap(text)) == wrap(text)


@pytest.mark.parametrize(
    "text",
    [
        "SMTP_PASS=§",
        "a.yml:12:  password: §",
        "    12→  pass: §",
        "[client]\npassword = §\n",
        "ENV DB_PASSWORD §",
        "DB_PASSWORD=${DB_PASSWORD:-§}",
        "The password for the demo is `§`.",
        'Sign in as me with password "§"',
        "I reset your password to '§'",
        'imap.login("me", "§")',
        'source.setPassword("§");',
        "create user me identified by §;",
        "password: >-\n  §\nuser: a",
    ],
)
def test_a_plain_word_is_masked_where_only_a_password_can_stand(text):
    assert shown(redact(text.replace("§", "swordfish"))) == text


@pytest.mark.parametrize("prefix", ["nvapi-", "sbp_", "tskey-auth-", "1//0", "newco_live_"])
def test_a_newer_vendors_key_is_known_by_its_form(prefix):
    assert scrub(f"got {prefix}{RANDOM}.").startswith("got REDACTED")


def test_a_mask_inside_json_takes_the_secret_and_nothing_else():
    text = json.dumps({"a": 'é "x"\\\n', "b": json.dumps({"c": "x:\n  password: §\ny: 1"})})
    assert shown(redact(text.replace("\\\\u00a7", "swordfish"))) == text.replace("\\\\u00a7", "§")


@pytest.mark.parametrize(
    "args",
    [
        {"kind": "Secret", "data": {"dsn": RANDOM}},
        {"Key": "db_password", "Value": RANDOM},
        {"SecretString": RANDOM},
        {"auth": ["me", RANDOM]},
        {"api_keys": ["first", RANDOM]},
        {"headers": {"X-Functions-Key": RANDOM}},
    ],
)
def test_an_argument_is_known_by_what_stands_beside_it(args):
    assert RANDOM not in repr(Redactor().apply(Intent(task_id="t", tool="x", args=args)).args)


@pytest.mark.parametrize("secret", ["swordfish", "a&b c;é", RANDOM])
@pytest.mark.parametrize(
    "command",
    [
        "sshpass -p § ssh host",
        "mysql -u root -p§ shop",
        "curl -s -u me:§ example.test",
        "aws configure set aws_secret_access_key §",
    ],
)
def test_a_command_is_masked_when_it_comes_as_a_list(command, secret):
    args = {"command": [word.replace("§", secret) for word in command.split()]}
    masked = Redactor().mask(args)
    assert [shown(word) for word in masked["command"]] == command.split()
    assert Redactor().mask(masked) == masked


def test_a_list_keeps_what_is_no_secret():
    words = ["curl", "-m", 5, "", "-d", "password=§&page=2", None]
    masked = Redactor().mask([*words[:5], words[5].replace("§", RANDOM), None])
    assert shown(repr(masked)) == repr(words)


@pytest.mark.parametrize("record", ['{"args": {"password": "§', "{'api_key': '§\n"])
def test_a_record_that_ends_inside_a_secret_is_masked(record):
    assert shown(Redactor().mask(record.replace("§", RANDOM).encode()).decode()) == record


def test_colours_do_not_hide_a_secrets_name():
    text = "\x1b[01;31m\x1b[KDB_PASSWORD\x1b[m\x1b[K=§\x1b[0m\n"
    assert shown(redact(text.replace("§", "swordfish"))) == text


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("postgres://admin:§@db/shop", "password"),
        ("postgres://dbuser:§@db/shop", "password"),
        ("postgres://user:§@db/shop", "password1"),
        ("curl -u USER:§ example.test", "TOP_SECRET"),
        ("sed -i 's/^DB_PASSWORD=.*/DB_PASSWORD=§' .env", "hunter2/"),
    ],
)
def test_a_weak_password_is_not_taken_for_an_example(text, secret):
    assert shown(redact(text.replace("§", secret))) == text


@pytest.mark.parametrize(
    "text",
    [
        r"CompletedProcess(returncode=0, stdout='[db]\r\npassword = §\r\n')",
        r"""b"user: 'me'\npassword: §\n" """,
        r"""{'command': 'psql -c "ALTER ROLE me PASSWORD \'§\'"'}""",
        "[(b'accept', b'*/*'), (b'x-auth-token', b'§')]",
        "echo 'db:5432:shop:me:§' >> ~/.pgpass",
        "     3→db:5432:*:me:§",
        "poetry config http-basic.ours me §",
        " kind: Secret\n data:\n-  dsn: §\n+  dsn: §\n type: Opaque",
        "+data:\n+  dsn: §\n+kind: Secret\n+---\n+data:\n+  level: debug\n+kind: ConfigMap",
        "+password: >-\n+  §\n+user: me",
    ],
)
def test_what_a_tool_puts_round_a_secret_does_not_hide_it(text):
    assert shown(redact(text.replace("§", "Otter2031"))) == text
