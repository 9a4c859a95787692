"""Secrets whose names are not English."""

import json

import pytest

from inner_speech.redaction import Redactor
from tests.redaction.test_secrets import RANDOM, redact, shown

PASSWORDS = [
    *("Passwort", "Datenbankpasswort", "contraseña", "CONTRASEÑA", "contrasena", "Mot de passe"),
    *("motDePasse", "senha", "novaSenha", "hasło", "haslo", "şifre", "lösenord", "пароль"),
    *("ПАРОЛЬ", "密码", "数据库密码", "パスワード", "비밀번호", "كلمة المرور"),
]
OTHERS = ["SENHA_BANCO", "пароль_бд", "DB_MDP", "clave_api", "API-Schlüssel", "密钥", "токен"]


@pytest.mark.parametrize("name", PASSWORDS + OTHERS)
@pytest.mark.parametrize(
    "form",
    [
        *("N=§", 'N = "§"', "N: §", "N : §", "N\uff1a§", '{"N": "§"}', "<N>§</N>", "N: |\n  §"),
        *("| N | § |", "**N:** §", "['N' => '§']"),
    ],
)
def test_every_syntax_is_known_in_other_languages(name, form):
    text = form.replace("N", name)
    assert shown(redact(text.replace("§", RANDOM))) == text


@pytest.mark.parametrize("name", PASSWORDS)
@pytest.mark.parametrize("secret", ["sonnenblume", "AñoNuevo2031!"])
def test_so_is_a_password_that_someone_chose(name, secret):
    assert shown(redact(f"{name}: {secret}")) == f"{name}: §"
    assert secret[-6:] not in redact(json.dumps({name: secret}))
    assert shown(Redactor().mask({name: secret})[name]) == "§"


@pytest.mark.parametrize(
    "text",
    [
        "密码\uff1a用户登录时使用的密码",
        "Пароль: обязательное поле",
        "Das Passwort ist falsch. Mot de passe oublié ?",
        '{"resenha": "excelente", "clave": "nombre_usuario", "parola": "ciao"}',
        "senha = request.form['senha']\nsenha_valida = True",
        'contraseña = input("Contraseña: ")',
        "mdp = GridWorld(4); oracle: enclave",
    ],
)
def test_labels_code_and_other_words_stay(text):
    assert redact(text) == text
