"""Passwords as people make them up, which are far from random."""

import pytest

from inner_speech.redaction import Redactor
from tests.redaction.test_forms import WRAPPINGS
from tests.redaction.test_secrets import redact, shown

ONLY_A_PASSWORD_FITS = [
    "I changed the root password to § last night",
    "my password is § can you check?",
    "Sign in with username ann and password § and look",
    "security unlock-keychain -p § build.keychain",
    "127.0.0.1:6379> AUTH §",
    "[mail.example.com]:587 ann@example.com:§",
    "  auth_pass §",
    "if (body.password !== '§') return;",
    "CREATE USER ann IDENTIFIED BY § DEFAULT TABLESPACE users;",
    "PRAGMA key = '§';",
    "SET hash = crypt('§', gen_salt('bf'))",
    '[{"label": "Password", "value": "§"}]',
    "mount -t cifs //nas/a /mnt -o username=ann,password=§,vers=3.0",
    'aws ssm put-parameter --name /db --type SecureString --value "§"',
    "aws ssm put-parameter --value § --name /db --type SecureString",
    "pulumi config set db § --secret",
    'release {\n  storePassword "§"\n}',
    "host mail\nuser ann\npassword §",
    "username    ann\npassword    §",
    "kubectl get secret db -o jsonpath='{.data.password}' | base64 -d\n§",
    'db.createUser({ user: "ann", pwd: "§", roles: [] })',
    '{"login": "ann", "pass": "§"}',
    'network={\n  ssid="Home"\n  psk="§"\n}',
    "User: ann\nPass: §",
    'psql "dbname=shop user=ann password=§ sslmode=require"',
    "const key = process.env.JWT_SECRET ?? '§';",
    'ENV["DB_PASSWORD"] || "§"',
    'DriverManager.getConnection(url, "ann", "§")',
    "create_superuser('ann', 'ann@example.com', '§')",
    "The password is §.",
    "My admin password's §, so keep it safe",
    "Generated admin password: §",
    'The new password will be "§"',
    "passwords:\n  ann: §\n  'bob': \"§\"  # old\nusers:\n  ann: editor",
    "app:\n  db_passwords:\n    ann: §\n  owner: annabel",
    'os.environ.get("DB_PASSWORD", "§")',
    'page.fill("input[name=password]", "§")',
    'browser.find_element(By.ID, "password").send_keys("§")',
    'expect "Password: "\nsend "§\\r"',
    "INSERT INTO users (id, password, name) VALUES (now(), '§', 'a, b'), (2, '§', 'it''s');",
    "Invoke-Sqlcmd -Username sa -Password §",
    "nmcli dev wifi connect Home password §",
    "net use Z: /user:ann §",
    "senha=§",
    "La contraseña es «§».",
    "bcrypt.hash('§', 10)",
    '{"selector": "input[name=password]", "text": "§"}',
]
A_WORD_MIGHT_FIT = [
    "Sign in as ann with password § and look at the orders",
    "user ann, password §",
    "Please change ann's password to §",
    "A temporary password is generated for root@localhost: §",
    "Use § as the password",
    "The API key for staging is §",
    "Use the credentials ann / § there",
    "user: ann, pwd: §",
    "  pass: §",
    "it is zipped, pw is §",
    "La password della posta è §.",
    "the login is ann, pw §",
    'psk="§"',
    "ARG NPM_TOKEN=§",
    "The VPN password (as last week) is §",
    "Your temporary password is:\n\n§\n\nChange it soon.",
    "ssh in as ann, pw §, and look",
    "login is ann, pass is § there",
    "creds for staging: ann@example.com / §",
    "username ann privilege 15 secret §",
    'DBI->connect("dbi:Pg:dbname=shop", "ann", "§")',
    "Log in first. **Password**: §",
    "Password:\n§\nWelcome",
    "REDISCLI_AUTH=§",
    "Change my password from § to §, please",
    "vault login §",
    'db.auth("ann", "§")',
    "| Password | § |",
    'name,password,note\nann,§,"one, two"\nbob,"§",',
    "api_keys:\n  mail: §",
    "Das Passwort ist §.",
    "Mi contraseña es § y mi usuario es ana",
    "mot de passe : §",
    "Пароль: §",
    "我的密码是§，请登录",  # noqa: RUF001
    "パスワードは§です",
]


FIELDS_OF_A_LOGIN = [
    "Driver={ODBC Driver 18};Server=db;Uid=ann;Pwd=§;Encrypt=yes",
    "Server=db; User Id=ann; Initial Catalog=shop; Pwd=§",
    "Pwd=§;Database=shop;Uid=ann",
    "GET /in?email=ann%40example.test&next=%2F&pwd=§ HTTP/1.1",
    "curl -d 'username=ann&pass=§' example.test",
    "curl -d 'pw=§&login=ann' example.test",
    "password=§&user=ann",
    "client_secret=§&grant_type=client_credentials",
    "USER=ann PASS=§ ./sync",
    "./sync --user ann --host db --pass § --all",
    "./sync -u ann --pwd=§",
    "net user ann § /add",
    "[wifi-security]\nkey-mgmt=wpa-psk\npsk=§",
    "environment:\n      POSTGRES_PASSWORD: §\n      POSTGRES_DB: shop",
]


def check(text, secret):
    for wrap in WRAPPINGS[:2]:
        masked = redact(wrap(text.replace("§", secret)))
        assert shown(masked) == wrap(text)
        assert redact(masked) == masked


@pytest.mark.parametrize("secret", ["hunter2", "Winter2030", "p@ssword"])
@pytest.mark.parametrize("text", ONLY_A_PASSWORD_FITS + A_WORD_MIGHT_FIT)
def test_a_word_with_a_digit_or_a_sign_is_masked_and_nothing_else(text, secret):
    check(text, secret)


@pytest.mark.parametrize("text", ONLY_A_PASSWORD_FITS)
def test_so_is_a_plain_word_where_nothing_else_fits(text):
    check(text, "swordfish")


@pytest.mark.parametrize("secret", ["swordfish", "SWORDFISH", "greenLantern", "GreenLantern"])
@pytest.mark.parametrize("text", FIELDS_OF_A_LOGIN)
def test_so_are_letters_in_any_case_among_the_fields_of_a_login(text, secret):
    check(text, secret)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("The wifi password is §, if you need it", "greenlanternkeeper"),
        ("user=ann password=§ port=5432", "GreenLantern"),
        ("ssid='Home'\npsk='§'", "green lantern keeper"),
        ('password = "§"', "green monkey lantern"),
        ("The passphrase is §", "green-compass-lantern-otter"),
        ('pyotp.TOTP("§").now()', "MZ4XQ7TB2KHW6RDN"),
        ("The 2FA seed for the account is §", "MZ4XQ7TB2KHW6RDN"),
        ("Use this token for the billing API: §", "3f2a9c1d8e" * 4),
    ],
)
def test_so_is_what_elsewhere_reads_as_a_word_a_name_or_a_commit(text, secret):
    check(text, secret)


@pytest.mark.parametrize("secret", ["GreenLantern", "green_lantern", "green.lantern7"])
@pytest.mark.parametrize(
    "text",
    [
        "[client]\npassword=§\nport=3306",
        "server.ssl.key-store-password=§",
        "helm install db db --set auth.password=§ --wait",
        'terraform apply -var="admin_password=§"',
    ],
)
def test_what_reads_as_a_variable_is_masked_in_a_setting(text, secret):
    check(text, secret)


@pytest.mark.parametrize("secret", ["GreenOtter", "20301224"])
@pytest.mark.parametrize(
    "text", ["My password is § can you check?", "Log in with password § and look", "  password: §"]
)
def test_so_are_words_run_together_and_long_numbers(text, secret):
    check(text, secret)


@pytest.mark.parametrize("secret", ["Password1", "MySecret2030", "password123"])
def test_so_is_a_password_that_is_named_after_itself(secret):
    check('source.setPassword("§");', secret)


@pytest.mark.parametrize("text", ["My PIN is §.", "card_pin: §", '{"pinCode": "§"}', "CVV §"])
def test_a_pin_is_masked(text):
    check(text, "4821")


@pytest.mark.parametrize(
    ("args", "secret"),
    [
        ({"element": "Password textbox", "ref": "e5", "text": "swordfish"}, "text"),
        ({"selector": "input[type=password]", "value": "swordfish"}, "value"),
        ({"element": "Password hint field", "text": "a fish"}, None),
        ({"card": "first", "pin": 4821}, "pin"),
        ({"pin": 13, "level": "high"}, None),
    ],
)
def test_what_a_tool_is_to_type_as_a_password_is_masked(args, secret):
    assert shown(repr(Redactor().mask(args))) == repr(args | {secret: "§"} if secret else args)
