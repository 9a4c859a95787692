"""An unquoted secret may hold `&` or `;`, which elsewhere begin a field or a command."""

import pytest

from tests.redaction.test_secrets import redact, shown


@pytest.mark.parametrize("secret", ["salt&vinegar", "Tr0ub;4dor", "ab&cdefgh1", "xK9q&&Zw2;;Lp7v"])
@pytest.mark.parametrize(
    "text",
    [
        "A=1\nDB_PASSWORD=§\nB=2",
        "export DB_PASSWORD=§ # prod",
        "spring.datasource.password=§",
        "[db]\npassword = §\nhost = a",
        "db:\n  password: §\n  port: 1",
        "environment:\n  - POSTGRES_PASSWORD=§\n  - A=b",
        "- name: DB_PASSWORD\n  value: §",
        ".env:3:API_KEY=§",
        "     7→  client_secret: §",
        "ENV DB_PASSWORD §",
        'echo "DB_PASSWORD=§" >> .env',
        '{"Env": ["DB_PASSWORD=§", "A=b"]}',
        "login failed user=ann password=§ host=db",
        "mysql -u root -p§",
        "Server=db;Password=§;Pooling=true",
    ],
)
def test_the_tail_is_masked_too(text, secret):
    masked = redact(text.replace("§", secret))

    assert shown(masked) == text
    assert redact(masked) == masked


@pytest.mark.parametrize("secret", ["kq7&mz=91x", ";xK9qZw2Lp7v", "&xK9qZw2Lp7v"])
@pytest.mark.parametrize("text", ["+DB_PASSWORD=§", "  password: § # prod", "password = §"])
def test_a_line_of_settings_has_no_fields(text, secret):
    assert shown(redact(text.replace("§", secret))) == text


@pytest.mark.parametrize(
    "text",
    [
        "password=§&user=ann",
        "https://example.test/?API_KEY=§&page=2",
        "https://example.test/?password=§&amp;page=2",
        "password=§&ids[]=1",
        "Password=§;User Id=sa;",
        "export DB_PASSWORD=§;rm -rf /data",
        "export DB_PASSWORD=§; reboot",
        "export DB_PASSWORD=§&&make",
        "export DB_PASSWORD=§;./deploy.sh",
        "DB_PASSWORD=§;$(rm -rf /data)",
        "mysql -p§&git push --force",
        "mysql -p§;ls|wc",
        "  password: §;",
    ],
)
def test_the_next_field_or_command_stays(text):
    assert shown(redact(text.replace("§", "hunter22"))) == text


@pytest.mark.parametrize(
    "text",
    [
        "    password = typed&mask",
        "  password: string;name: string",
        "password: &default_pw",
        "fn login(password: &str) {}",
        "for (token=first;token;token=next) {}",
        "password=${PW}&user=ann",
        "Password=;Server=db",
        "PASSWORD=$PW;run",
    ],
)
def test_code_with_those_signs_is_left_alone(text):
    assert redact(text) == text
