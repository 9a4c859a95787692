"""A list under a telling name gives away even a plain word."""

import json

import pytest

from inner_speech.redaction import Redactor
from tests.redaction.test_secrets import redact, shown


@pytest.mark.parametrize("secret", ["sunshine", "Marigold", "hunter2"])
@pytest.mark.parametrize(
    "text",
    [
        '{"passwords": ["§", "§"], "user": "ann"}',
        '{\n  "old_passwords": [\n    "§",\n    "§"\n  ]\n}',
        "{'password': ['§'], 'user': ['ann']}",
        '{"passwords": [["§"], ["§"]]}',
        '{"passwords": {"ann": "§", "bob": "§"}}',
        '{"passwords": [null, "${OLD}", "§"]}',
        '{"apiKeys": ["billing-service", "§"]}',
        '{"secrets": ["§"]}',
        'password_history: list[str] = [current, "§"]',
        'PASSWORDS = (\n    "§",  # old\n    "§",\n)',
        'passwords := []string{"§", "§"}',
        "'passphrases' => ['§'],",
        "passwords: [§, §]",
        "passwords: §, §",
        "passwords:\n  # rotated\n  - §  # old\n  - '§'\nusers:\n  - ann",
        "    3→passwords:\n    4→  - §\n    5→  - §",
        "PASSWORDS=§,§",
        "PASSWORDS=(§ '§')\nrm -rf build",
    ],
)
def test_each_entry_is_masked_and_nothing_else(text, secret):
    for wrap in str, lambda text: json.dumps({"stdout": text + "\n"}, ensure_ascii=False):
        masked = redact(wrap(text.replace("§", secret)))
        assert shown(masked) == wrap(text)
        assert redact(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        '{"tokens": ["quick", "brown"], "keys": ["name", "address"]}',
        "services:\n  web:\n    secrets:\n      - postgres",
        '{"secrets": ["DATABASE_URL", "prod/mail"], "imagePullSecrets": ["regcred"]}',
        '{"password": ["This field is required."]}',
        "'password' => ['required', 'alpha', 'min:8'],",
        "passwords = [first, second]",
        'passwords = [row["hash"] for row in rows]',
        "start({passwords: [first, second], users})",
        'case "ApiKey": {\n  const place = kind === "header" ? a : b',
        '"Credentials": (".credentials", "Credentials"),',
        "Passwords:\n- must have eight characters\n- expire after a year",
        "passwords:\n  algorithm: bcrypt",
        '"password": {"type": "string", "widget": "concealed"}',
    ],
)
def test_names_rules_and_variables_are_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("name", ["passwords", "api_keys", "accessTokens", "password_list"])
def test_a_list_among_the_arguments_is_masked_too(name):
    args = {name: ["sunshine"], "keys": ["name"], "session_tokens": 12000}

    assert shown(repr(Redactor().mask(args))) == repr(args | {name: ["§"]})
