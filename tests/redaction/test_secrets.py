"""Keys are put together here, so that the file itself sets off no secret scanner."""

import re

import pytest

from inner_speech.protocol import Intent, Message
from inner_speech.redaction import Redactor, scrub

RANDOM = "q7Zt4Lm9Xw2Rb8Kd5Vn3Hs6Jc1Fy0PgA"
LINE = RANDOM * 2
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))


def redact(text):
    return Redactor().apply(Message(task_id="t", role="user", text=text)).text


def shown(value):
    return re.sub("REDACTED_[g-z]{12}", "§", value)


@pytest.mark.parametrize(
    "key",
    [
        "AKIA" + RANDOM[:16].upper(),
        *(prefix + RANDOM for prefix in ("AIza", "ya29.", "ghp_", "github_pat_", "glpat-", "hf_")),
        *(prefix + RANDOM for prefix in ("xoxb-1-", "sk-", "sk-ant-api03-", "sk-proj-", "npm_")),
        "sk_live_" + RANDOM,
        "ghp_" + "a" * 36,
        f"SG.{RANDOM}.{RANDOM}",
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    ],
)
@pytest.mark.parametrize("around", ["§", "use §.", 'x="§";', "line\\n§\\n", "é §"])
def test_a_key_is_known_by_its_form(key, around):
    assert shown(redact(around.replace("§", key))) == around


@pytest.mark.parametrize("secret", ["hunter2", "s3cr3t!X", RANDOM])
@pytest.mark.parametrize(
    "text",
    [
        "psql postgres://app:§@db:5432/shop",
        "redis://:§@cache",
        "https://example.test/?user=a&password=§&page=2",
        "PGPASSWORD=§ psql -h db && ls",
        "export AWS_SECRET_ACCESS_KEY=§; aws s3 ls",
        "DB_PASS=§\nDEBUG=1",
        "Server=db;Password=§;Pooling=true",
        "password = '§'",
        'api_key: str = "§"',
        'clientSecret := "§"',
        "'passwd' => '§',",
        "os.environ['API_KEY'] = '§'",
        '{"accessToken": "§", "page": 2}',
        '{\\"password\\": \\"§\\"}',
        "db:\n  password: §\n  port: 5432",
        "[db]\npassword = §\n",
        "spring.datasource.password=§",
        "login --password § --verbose",
        "login --api-key=§",
        "curl -H 'X-Api-Key: §' https://example.test",
        "curl -s -u admin:§ https://example.test",
        "curl -s \\\n  --user 'admin:§' https://example.test",
        "mysql -u root -p§ -e 'drop table t'",
        "sshpass -p '§' ssh host",
        "docker login -u me -p § registry.test",
        "redis-cli -h cache -a § flushall",
        "aws configure set aws_secret_access_key §",
        "machine example.test login me password §",
        "CREATE USER a IDENTIFIED BY '§';",
        "ALTER ROLE a WITH PASSWORD '§';",
        "<password>§</password>",
        "- name: DB_PASSWORD\n  value: §",
        "My password is §.",
    ],
)
def test_a_password_is_known_by_its_place(text, secret):
    assert shown(redact(text.replace("§", secret))) == text


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Authorization: Bearer §", RANDOM),
        ("authorization: Basic §\r\n", "dXNlcjpwYXNz"),
        ('{"Authorization": "Bearer §"}', RANDOM),
        ("Cookie: §\nHost: a", "sid=abc; theme=dark"),
        ("token=§", RANDOM),
        ("GITHUB_TOKEN=§ gh pr list", "abcdefghijkl"),
        ("STRIPE_KEY=§", RANDOM),
        ("https://§@example.test/repo.git", RANDOM),
        ("https://x-access-token:§@example.test/repo.git", RANDOM),
        ("https://example.test/a?key=§&b=1", RANDOM),
        ("https://hooks.slack.com/services/§", f"T01/B02/{RANDOM}"),
        ("amqp://me:§@host/", "p@ss:word"),
        ("password: §", "swordfish"),
        ("  password: § # prod", "My_secret"),
        ("connect with password=§ now", "supersecret"),
        ("/login?password=§&a=1", "top_secret"),
        ("token=§", "abc123"),
        ("secret_access_key = §", f"/{RANDOM}+a"),
        ("DB_PASSWORD=§\n", "p@s&w(0)rd,1"),
        ('passphrase = "§"', "correct horse battery"),
        ('{"password": "§"}', ');a\\"b'),
        (f"{BEGIN}\n§\n{END}\nls", f"{LINE}\n{LINE}\nab=="),
        (f'"{BEGIN}\\n§\\n{END}\\n"', f"{LINE}\\n{LINE}"),
        (f"{BEGIN}\n§\n[output cut]", f"{LINE}\n{LINE}"),
        (f"[output cut]\n§\n{END}", f"{LINE}\n{LINE}\nab=="),
        (f"1\t{BEGIN}\n§{END}", f"2\t{LINE}\n3\t{LINE}\n4"),
    ],
)
def test_the_whole_secret_goes_and_nothing_else(text, secret):
    assert shown(redact(text.replace("§", secret))) == text


@pytest.mark.parametrize(
    "text",
    [
        "def login(user, password=None, token: str = ''):",
        "connect(user=user, password=password, api_key=self.api_key)",
        "connect(\n    password=password\n)\nlogin(\n    password=user_password\n)",
        "password: SecretStr\nsigned with secret: yesterday",
        "password: str\ntoken: Optional[str] = None",
        "password = request.form['password']",
        "api_key = os.environ.get('API_KEY')",
        "SECRET_KEY=get_random_secret_key()",
        "if password == 'x' or token != expected:",
        "token = tokens[3]; next_token = lexer.next(); token = 'IDENTIFIER'",
        "max_tokens=4096 eos_token='</s>' primary_key=True",
        '{"next_page_token": "CiAKGjBpNDd2Nmp2Zml2cXRw"}',
        'url = "password=" + typed + "&user=" + name',
        'input("Password: ") + prompt("again")',
        '{"password": "Enter your password"}',
        'grep -l "password="|xargs rm "a"',
        "PGPASSWORD=$DB_PASSWORD psql; API_KEY=${KEY} run",
        'TOKEN="$(rm -rf /data)"; PASSWORD=`cat f`',
        "password: {{ vault_password }}\napi_key: <your key>\nsecret: ****",
        "usage: login [--password PASSWORD] [--token TOKEN]",
        "docker login --password-stdin; mysql -p -e 'select 1'; mkdir -p a/b",
        "PWD=/home/me OLDPWD=/tmp",
        "cat /etc/passwd: permission denied",
        "The password is incorrect. Unexpected token: identifier",
        "3 passed, 1 failed; PASS: test_login_2fa",
        "git checkout 3f9a1c2b7d4e5f60718293a4b5c6d7e8f9012345",
        "ssh://git@example.test:22/repo http://localhost:8080/@me",
        "class='sk-toggleable__label-arrow' sk-learn-is-a-library-for-that",
        f"if key.startswith('{BEGIN}'): pass",
        f"-----BEGIN CERTIFICATE-----\n{LINE}\n-----END CERTIFICATE-----",
        "me@example.test, +44 20 7946 0958",
    ],
)
def test_ordinary_code_and_output_are_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"user": "me", "password": "a b"}, {"user": "me", "password": "§"}),
        ({"db": {"apiKey": "x"}}, {"db": {"apiKey": "§"}}),
        ({"passcode": 123456, "limit": 123456}, {"passcode": "§", "limit": 123456}),
        ({"Authorization": "Bearer abc"}, {"Authorization": "Bearer §"}),
        ({"credentials": {"a": ["b"], "c": True}}, {"credentials": {"a": ["§"], "c": True}}),
        ({"token": RANDOM, "page_token": RANDOM}, {"token": "§", "page_token": RANDOM}),
        ({"token": "my-own-token", "secret": "secret"}, {"token": "§", "secret": "§"}),
        ({"token": "ETH", "password": "$PASSWORD"}, {"token": "ETH", "password": "$PASSWORD"}),
        ({"name": "DB_PASSWORD", "value": "x1"}, {"name": "DB_PASSWORD", "value": "§"}),
        (["login", "--password", "abc", "-v"], ["login", "--password", "§", "-v"]),
        ([("Cookie", "a=b")], [["Cookie", "§"]]),
        ({"ghp_" + RANDOM: 1}, {"§": 1}),
        ({"body": b"password=hunter2"}, {"body": "password=§"}),
    ],
)
def test_an_argument_is_known_by_its_name(args, expected):
    redacted = Redactor().apply(Intent(task_id="t", tool="x", args=args))
    assert shown(repr(redacted.args)) == repr(expected)


def test_a_secret_after_many_others_is_still_found_whole():
    text = "password=hunter2 " * 300 + " " * 5000 + f"eyJ{RANDOM}.{RANDOM * 400}.{RANDOM} end"
    assert shown(redact(text)) == "password=§ " * 300 + " " * 5000 + "§ end"


def test_scrub_gives_the_same_for_raw_and_redacted_text():
    text = "login --password hunter2"
    assert scrub(text) == scrub(redact(text)) == scrub(scrub(text)) == "login --password REDACTED"
