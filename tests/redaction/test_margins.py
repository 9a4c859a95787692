"""Secrets of several lines, as tools show them: with something before each line."""

import json

import pytest

from tests.redaction.test_forms import lines
from tests.redaction.test_secrets import BEGIN, END, LINE, RANDOM, redact, shown

MARGINS = {
    "grep -n": lambda n: f"{n + 9}:",
    "grep -rn -A": lambda n: f"deploy/my-app.yml:{n + 9}:".replace(":", "-" if n else ":"),
    "grep -r": lambda n: "conf/a.yml:",
    "cat -n": lambda n: f"{n + 9:6}\t",
    "an editor": lambda n: f"{n + 99:6}→",
    "added": lambda n: "+",
    "removed": lambda n: "-",
    "added under context": lambda n: "+" if n else " ",
    "compose": lambda n: "svc-1  | ",
    "kubectl": lambda n: "[pod/api-7d9f8b6c5-x2x4z/api] ",
    "a time": lambda n: f"2031-04-05T10:11:{n + 9:02}.{7919**n % 10**9}Z ",
    "syslog": lambda n: f"Apr  5 10:11:{n + 9:02} host app[812]: ",
    "a logger": lambda n: f"2031-04-05 10:11:12,{n + 100} INFO [main] c.x.Runner - ",
    "a level": lambda n: f"10:11:{n + 9:02} DEBUG ",
    "a quote": lambda n: "> ",
    "a quoted log": lambda n: f"> > svc-1  | 2031-04-05T10:11:{n + 9:02}Z ",
}
each_margin = pytest.mark.parametrize("margin", MARGINS.values(), ids=MARGINS)


def beside(margin, text):
    return "\n".join(margin(number) + line for number, line in enumerate(text.split("\n")))


@each_margin
@pytest.mark.parametrize("secret", [RANDOM, "7" + RANDOM])
def test_no_margin_hides_a_form_of_several_lines(margin, secret):
    forms = [form for form in lines("forms.txt") if "\n" in form and form[:3] != "   "]
    for form in forms:
        text = "$ grep -i password notes\n" + beside(margin, form.replace("§", secret))
        for wrapped in text, text.replace("\n", "\r\n"), json.dumps({"stdout": text}):
            masked = redact(wrapped)
            assert RANDOM[4:12] not in masked, masked
            assert redact(masked) == masked


@each_margin
@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("db:\n  password: |\n    §\n  user: app", "swordfish"),
        ("signing_key: >-\n  §\n  §\nuser: app", RANDOM),
        ("- name: DB_PASSWORD\n  value: §\n- name: DB_USER\n  value: app", "swordfish"),
        ("passwords:\n- §\n- §\nusers:\n- ann", "swordfish"),
        ("passwords = ['§',\n             '§']", "swordfish"),
        ("Passwort: |\n  §\nName: Anna", "sonnenblume"),
    ],
)
def test_the_secret_goes_and_the_other_lines_stay(margin, text, secret):
    assert shown(redact(beside(margin, text.replace("§", secret)))) == beside(margin, text)


@each_margin
@pytest.mark.parametrize("part", [[BEGIN, *[LINE] * 80], [*[LINE] * 80, END]], ids=["head", "tail"])
def test_a_private_key_that_is_cut_short_is_masked(margin, part):
    assert LINE[:12] not in redact(beside(margin, "\n".join(part)))


def test_another_services_lines_may_come_between():
    text = "api-1 | password: |\ndb-1  | ready\ndb-1  | on port 5432\napi-1 |   §\napi-1 | a: b"
    assert shown(redact(text.replace("§", "swordfish"))) == text


def test_each_file_of_a_search_has_its_own_margin():
    text = "--\n".join(f"{name}.yml:3:token: |\n{name}.yml-4-  §\n" for name in ("a", "b/c") * 50)
    assert shown(redact(text.replace("§", RANDOM))) == text


@each_margin
@pytest.mark.parametrize(
    "text",
    [
        "if password:\n    connect(user)",
        "secrets:\n  - db_password\nvolumes:\n  - data",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db",
        "kind: ConfigMap\ndata:\n  level: debug",
        f"-----BEGIN CERTIFICATE-----\n{LINE}\n-----END CERTIFICATE-----",
    ],
)
def test_what_is_no_secret_stays(margin, text):
    assert redact(beside(margin, text)) == beside(margin, text)


def test_a_diffs_heading_is_no_line_of_the_file_before():
    text = (
        "@@ -1 +1 @@\n+    if passwd:\ndiff --git a/x b/x\n--- a/tests/dbshell/test_postgresql.py"
    )
    assert redact(text) == text
