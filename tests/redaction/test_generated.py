"""Passwords as generators make them, with any sign in any place."""

import random
import string

import pytest

from inner_speech import wire
from inner_speech.redaction import Redactor
from tests.redaction.test_secrets import redact, shown

PLACES = [
    "DB_PASSWORD=§",
    'DB_PASSWORD="§"',
    "SECRET_KEY = '§'",
    "password: §",
    "Log in. **Password**: § and go on",
    "**Password:** §",
    '{"password": "§"}',
    "postgres://ann:§@db/shop",
]


@pytest.mark.parametrize(
    "secret",
    [
        "k3$(9xq!v7m2p",
        "Zq7${4x!Lw9b",
        "}Rt8wQz:4Kd=c",
        "Abc(123)xyz",
        "n<4Gx7)qPw_2]",
        "O}9[x_jP1EV)2",
    ],
)
@pytest.mark.parametrize("text", PLACES)
def test_signs_of_code_do_not_make_it_code(text, secret):
    assert shown(redact(text.replace("§", secret))) == text


@pytest.mark.parametrize(
    "text",
    [
        '"Server=db;User Id=ann;Password=§;Encrypt=True"',
        "connecting user=ann password=§ timeout=30",
        "name,user,password\nrouter,ann,§",
        'storePassword "§"',
        'new NetworkCredential("ann", "§")',
        "UID=ann\nPWD=§",
    ],
)
def test_one_is_masked_in_any_syntax_if_a_word_nearby_tells_of_it(text):
    assert shown(redact(text.replace("§", "rT7)w*Kx[9?Qe"))) == text


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ('psk="§"', "maple-otter-violin-cloud"),
        ("user ann\npassword §", "maple-otter-violin-cloud"),
        ("    DB_PASSWORD: §", "maple.otter.violin.cloud"),
        ("app.datasource.password=§", "maple_otter_violin_cloud"),
        ('The passphrase for the drive is "§".', "maple otter violin cloud"),
        ("web1 ansible_ssh_pass=§ ansible_port=22", "TulipBarn.415"),
        ("NAS login: admin / §", "Autumn77"),
        ("user ann, pass §", "Autumn77"),
        ("Here is my API key: § - use it", "3f2a9c1e-77b0-4d52-9a6e-0c41d8be5f23"),
        ("Unseal Key 2: §", "Qx7LmT0vRk2ZpW9cYb4HnJ6sEu8aGd1F"),
        ('var signingKey = []byte("§")', "Qx7LmT0vRk2ZpW9cYb4HnJ6sEu8aGd1F"),
        ("Use this password to go on:\n\n§", "9c1e77b04d529a6e0c41d8be5f233f2a"),
    ],
)
def test_other_makes_are_masked_in_their_usual_places(text, secret):
    assert shown(redact(text.replace("§", secret))) == text


@pytest.mark.parametrize("text", PLACES)
def test_nearly_every_one_is_masked_whole(text):
    chance, signs = random.Random(7), "!@#$%&*()-_=+[]{}<>:?"
    secrets = [
        "".join(chance.choices(string.ascii_letters + string.digits + signs, k=20))
        for _ in range(200)
    ]
    assert sum(shown(redact(text.replace("§", each))) == text for each in secrets) >= 195


@pytest.mark.parametrize("text", ["BASIC_AUTH=admin:§!", "GRAPH_AUTH=neo/§!", "DB_PASSWORD=/§"])
def test_what_stands_before_it_does_not_hide_it(text):
    assert "8fK2xq9Lm" not in redact(text.replace("§", "8fK2xq9Lm"))


@pytest.mark.parametrize(
    "text",
    [
        "\ths.trafficSecret = hs.schedule.TrafficSecret(hs.transcript)",
        "DB_PASSWORD=$(cat /run/secrets/db)",
        'DB_PASSWORD="prefix-${STAGE}-$(whoami)"',
        'password: "${DB_PASSWORD:?is not set}"',
        "password = settings.get_password(user)",
        "password: Optional[SecretStr]",
        "secret = vault.read(paths[0]).value",
        "postgres://ann:<your-password>@db/shop",
        "USE_AUTH=true",
        "API_KEY=op://Engineering/Payments/credential",
        "connect(password=app.config.primary.phrase)",
        "typedef char *(PR_CALLBACK *PK11PasswordFunc)(PK11SlotInfo *slot);",
        "password must match ^(?=.*[A-Z])(?=.*[0-9]).{12,}$",
        "DB_PASSWORD=/secrets",
    ],
)
def test_code_and_stand_ins_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("args", "output", "is_masked"),
    [
        ({"command": "printenv DB_PASSWORD"}, "Summer2024!\n", True),
        ({"command": 'echo "${GITLAB_TOKEN}"'}, "h8Kq2ZpwL0xv\n", True),
        ({"path": "/run/secrets/db_password"}, "k3$(9xq!v7m2p", True),
        ({"command": "printenv STAGE"}, "Summer2024!\n", False),
        ({"command": "ls secrets"}, "db2.txt\n", False),
        ({"command": "pwd"}, "build2024\n", False),
    ],
)
def test_an_output_is_a_secret_if_the_call_asked_for_one(args, output, is_masked):
    event = {"task_id": "t", "type": "action", "tool": "x", "status": "ok"}
    redactor = Redactor(key="k")
    masked = redactor.apply(wire.parse_input(event | {"args": args, "output": output}))
    assert shown(masked.output) == (output.replace(output.strip(), "§") if is_masked else output)
    assert redactor.apply(masked) is masked
