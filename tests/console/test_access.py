import os
import socket
import sys

import pytest

from inner_speech.console import access, server
from inner_speech.console.access import own_token_file, read_token
from inner_speech.console.app import VIEWS
from inner_speech.console.server import listen
from inner_speech.sandbox.processes import free_port
from inner_speech.service import logs
from inner_speech.service.errors import ServiceError
from tests.console.support import signed_in
from tests.questions.support import PAYING, saved, task

TOKEN = "0123456789abcdef"
FAILING = task("t", *[PAYING] * 3)


class SocketOfNobody(socket.socket):
    def connect(self, address):
        os.fchown(self.fileno(), 65534, -1)
        super().connect(address)


@pytest.mark.parametrize("token", [None, TOKEN])
def test_another_site_can_link_to_a_view_but_not_load_it_or_post_a_verdict(console, token):
    reader, known = console(*FAILING, token=token), signed_in(TOKEN) | {"host": "localhost:8788"}
    linked = known | {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    [form] = reader.get("/task", linked, id="t").all("verdict", "action")

    assert reader.get("/troubles", linked | {"sec-fetch-dest": "image"}).status == 403
    for headers in (
        {},
        {"origin": "null"},
        {"origin": "http://localhost:3000"},
        {"origin": "http://localhost:3000", "sec-fetch-site": "same-site"},
        {"origin": "https://localhost:8788", "sec-fetch-site": "cross-site"},
    ):
        assert reader.post(form, known | headers, verdict="misleading").status == 403
    own = known | {"origin": "http://localhost:8788"}
    assert "Judged helpful" in reader.post(form, own, verdict="helpful").text


def test_without_a_token_it_answers_only_on_loopback_and_to_its_names(console):
    reader = console()

    names = ("localhost", "[::1]:8788", "example.invalid:8788", "127.0.0.1.example.invalid")
    assert [reader.get("/", {"host": name}).status for name in names] == [200, 200, 403, 403]
    with pytest.raises(ServiceError, match="needs a token"):
        listen("0.0.0.0", 0, None)


@pytest.mark.parametrize("token", [None, TOKEN])
def test_another_user_of_the_machine_needs_a_token(console, monkeypatch, token):
    file = own_token_file()
    assert (file is None) == (sys.platform == "linux")
    status = 200 if token else 401 if file else 403
    token = token or (file and read_token(file))
    reader, user = console(*FAILING, token=token), os.geteuid()
    with monkeypatch.context() as patch:
        if user:  # Only root can be another user, so the console is.
            patch.setattr(os, "geteuid", lambda: user + 1)
        else:
            patch.setattr(socket, "socket", SocketOfNobody)
        assert reader.get("/", signed_in(TOKEN)).status == status
    assert reader.get("/", signed_in(token or TOKEN)).status == 200


def test_where_users_cannot_be_told_apart_it_makes_a_token(cli, logged, monkeypatch, tmp_path):
    def serve(site, listener):
        listener.close()
        tokens.append(site.token)

    tokens, home = [], tmp_path / "home"
    monkeypatch.setattr(access, "_CONNECTIONS", ())
    monkeypatch.setattr(server, "serve", serve)
    monkeypatch.setattr(logs, "configure", lambda *_: None)  # It would last for the whole process.
    monkeypatch.setenv("INNER_SPEECH_DATA", str(home))
    command = ("console", saved(tmp_path, FAILING), "--port", free_port())

    assert [cli(*command).status for _ in range(2)] == [0, 0]

    [file] = home.iterdir()
    assert tokens == [file.read_text().strip()] * 2 and len(tokens[0]) == 48
    assert logged[-1]["file"] == str(file) and tokens[0] not in repr(logged)
    assert home.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("INNER_SPEECH_DATA", str(file))
    assert "set INNER_SPEECH_CONSOLE_TOKEN" in cli(*command).err and len(tokens) == 2
    monkeypatch.setenv("INNER_SPEECH_CONSOLE_MAKES_TOKEN", "false")
    cli(*command)
    assert tokens[2:] == [None]


def test_with_a_token_only_the_probes_and_the_style_are_open(console):
    reader = console(*FAILING, token=TOKEN)

    for headers in {}, signed_in(TOKEN[:-1]), {"authorization": "Basic é"}:
        for shown in (reader.get(path, headers, id="t") for path in VIEWS):
            assert shown.status == 401 and shown.headers["www-authenticate"].startswith("Basic")
            assert "The source" not in shown.text
    assert reader.post("/verdict").status == 401
    assert "1 stuck task" in reader.get("/", signed_in(TOKEN) | {"host": "console.invalid"}).text
    assert reader.get("/readyz").status == reader.get("/static/console.css").status == 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_is_read_however_it_was_saved_and_a_short_one_is_not_quoted(tmp_path, encoding):
    (file := tmp_path / "token").write_text(f"{TOKEN}\r\n", encoding)
    assert read_token(file) == TOKEN

    file.write_text("hunter2", encoding)
    with pytest.raises(ServiceError, match="must hold one token") as refused:
        read_token(file)
    assert "hunter2" not in str(refused.value)
