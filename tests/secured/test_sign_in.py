"""Each way to sign in, and what is said when it is set up wrongly."""

import json
import logging
import os
import socket
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest
import trustme
import typer

import inner_speech
from inner_speech.bus import BrokerAway, Connection, wait_for_broker
from inner_speech.bus.errors import NotAdmitted
from inner_speech.bus.rights import Role
from inner_speech.cli import app
from inner_speech.sandbox.processes import free_port
from tests.cli.support import parsed, stuck
from tests.secured.kafka import KEY_PASSWORD, WAYS, environment, password_of, token_of
from tests.suite.waiting import eventually

WRONG = "not-the-s3cret"


def test_each_way_signs_in_as_its_user(kafka, run, prefix):
    kafka.grant(prefix, Role.AGENT)
    assert run(kafka.settings(None, "TLS"), "topics", "apply", "--partitions", 1).status == 0

    for way in WAYS:
        found = parsed(run(kafka.settings(Role.AGENT, way), "doctor", "--json").out)

        rights = [f["text"] for f in found if f["check"] == "rights"]
        assert rights == ["enough for: agent, gateway"], way


def mistakes(kafka, nowhere):
    """By name: the settings, and then the cause and the remedy that must be given."""
    at, stranger = kafka.addresses, trustme.CA()
    scram, plain = kafka.settings("agent"), kafka.settings("agent", "PLAIN")
    tls, bearer = kafka.settings(None, "TLS"), kafka.settings("agent", "OAUTHBEARER")
    old = kafka.write("old.jwt", token_of("agent", seconds=-3600).encode())
    junk = kafka.write("junk.jwt", WRONG.encode() + b"\xff")
    foreign = kafka.write("foreign-ca.pem", stranger.cert_pem.bytes())
    return {
        "PLAIN password": (
            plain | {"sasl_password": WRONG},
            "password of 'agent'",
            "SASL_PASSWORD",
        ),
        "SCRAM password": (
            scram | {"sasl_password": WRONG},
            "password of 'agent'",
            "SASL_PASSWORD",
        ),
        "unknown user": (scram | {"sasl_username": "who"}, "password of 'who'", "SASL_USERNAME"),
        "expired token": (bearer | {"sasl_token_file": old}, "refused the token", "TOKEN_FILE"),
        "no token": (bearer | {"sasl_token_file": junk}, "refused the token", "TOKEN_FILE"),
        "mechanism": (scram | {"broker": at["BRIEF"]}, "takes no SCRAM", "offers: OAUTHBEARER"),
        "other authority": (scram | {"ssl_ca_file": foreign}, "is not trusted", "SSL_CA_FILE"),
        "no authority": (scram | {"ssl_ca_file": ""}, "is not trusted", "SSL_CA_FILE"),
        "host name": (
            tls | {"broker": at["MISNAMED"]},
            "is not for 127.0.0.1",
            "a name that it lists",
        ),
        "no certificate": (tls | {"broker": at["MUTUAL"]}, "client certificate", "SSL_CERT_FILE"),
        "foreign certificate": (
            tls | {"broker": at["MUTUAL"]} | kafka.certificate("agent", stranger),
            "refused our certificate",
            "an authority that it trusts",
        ),
        "key password": (
            kafka.settings("agent", "mutual TLS") | {"ssl_key_password": WRONG},
            "cannot load the TLS files",
            "INNER_SPEECH_SSL_",
        ),
        "plain to TLS": ({"broker": at["SASL"]}, "speaks TLS", "SSL or SASL_SSL"),
        "plain to mutual TLS": ({"broker": at["MUTUAL"]}, "speaks TLS", "SECURITY_PROTOCOL"),
        "TLS to plain": (scram | {"broker": at["CLEAR"]}, "not speak TLS", "to SASL_PLAINTEXT"),
        "no SASL": (tls | {"broker": at["SASL"]}, "wants a sign-in by OAUTH", "to SASL_SSL"),
        "no SASL, no TLS": ({"broker": at["CLEAR"]}, "sign-in by PLAIN", "to SASL_PLAINTEXT"),
        "needless SASL": (scram | {"broker": at["TLS"]}, "takes no SASL", "PROTOCOL to SSL"),
        "one broker down": (
            scram | {"broker": f"{nowhere},{at['SASL']}", "sasl_password": WRONG},
            "password of 'agent'",
            "SASL_PASSWORD",
        ),
    }


def test_each_mistake_gets_one_line_with_its_cause_and_remedy(kafka, run, nowhere):
    for name, (settings, cause, remedy) in mistakes(kafka, nowhere).items():
        # Were it taken for an absent broker, this would outlast the test.
        status, out, err = run(settings, "topics", "plan", "--wait", 3600)

        said_cause, _, said_remedy = err.partition("; ")
        assert (status, out, err.count("\n")) == (1, "", 1), (name, err)
        assert cause in said_cause and remedy in said_remedy, (name, err)
        assert not any(s in err for s in ("s3cret", KEY_PASSWORD, "eyJ")), name


def test_a_broker_that_advertises_the_wrong_address_is_named(kafka, run):
    status, out, _ = run({"broker": kafka.addresses["ASTRAY"]}, "doctor")

    assert status == 1 and f"answers at {kafka.astray}" in out and "advertised.listeners" in out


def on_kafka():
    """The commands that take a broker's address."""

    def takes_one(command):
        below = getattr(command, "commands", {}).values()
        return any(p.name == "broker" for p in command.params) or any(map(takes_one, below))

    commands = typer.main.get_command(app.build()).commands
    return {name for name, command in commands.items() if takes_one(command)}


def test_every_command_names_a_wrong_password(kafka, run, start, tmp_path, nowhere):
    wrong = kafka.settings("operator") | {"sasl_password": WRONG}
    (tmp_path / "run.jsonl").write_text(json.dumps(stuck("t")[0]))
    model = ("--model-url", f"http://{nowhere}", "--model", "small")
    ending = {"worker": (), "reflect": model}
    trying = {
        "gateway": ("--port", free_port()),
        "whisper": ("--agent", "ada", "--out", "whisper.json"),
        "simulate": ("--agents", 1),
    }
    children = {name: start(wrong, name, *more) for name, more in (ending | trying).items()}
    brief = (
        *("topics apply", "doctor", "publish run.jsonl", "tail cues", "notes", "report"),
        *("rollout", "policy history", "proposals list"),
        *("stuck", "explain --task t", "troubles", f"backtest {os.devnull}"),
        *("review", "judge cue-1 helpful", "export cues", f"tools --broker {wrong['broker']}"),
        *("dead-letters list", "inspect t", "forget --task t"),
    )
    assert {"console", *children, *(command.split()[0] for command in brief)} == on_kafka()
    start(wrong, "console", "--port", port := free_port())
    for command in brief:
        status, out, err = run(wrong, *command.split())
        assert status == 1 and "refused the SCRAM-SHA-512 password" in out + err, (command, err)

    def shows_the_refusal():
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", port)) as http:
            http.request("GET", "/stuck")
            return b"refused the SCRAM-SHA-512 password" in http.getresponse().read()

    eventually(shows_the_refusal, 120)
    for name, child in children.items():
        eventually(lambda child=child: "refused the SCRAM-SHA-512 password" in child.output(), 120)
        assert name in trying or child.wait(120) == 1
        assert "Traceback" not in child.output() and WRONG not in child.output()


def test_an_agent_carries_on_and_its_log_has_the_cause_but_no_secret(kafka, caplog):
    settings = kafka.settings("agent", "PLAIN") | {"sasl_password": WRONG}

    with environment(settings), inner_speech.connect(f"kafka://{settings['broker']}") as client:
        task = client.task("t")
        task.started("Ship it.")
        assert task.cue() is None
        eventually(lambda: "refused the PLAIN password" in caplog.text)
        client.close(timeout=0)

    assert WRONG not in caplog.text


@pytest.mark.parametrize("way", ["PLAIN", "OAUTHBEARER"])
async def test_a_debug_log_holds_no_credentials(kafka, caplog, way):
    caplog.set_level(logging.DEBUG)

    await wait_for_broker(Connection(**kafka.settings("agent", way)), patience=60)

    assert "SaslHandShakeRequest" in caplog.text
    assert password_of("agent") not in caplog.text and "Bearer" not in caplog.text


@pytest.mark.parametrize("protocol", ["PLAINTEXT", "SSL", "SASL_SSL"])
async def test_a_proxy_whose_broker_is_down_is_only_away(protocol):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def hang_up():
            with suppress(OSError):
                while True:
                    server.accept()[0].close()

        threading.Thread(target=hang_up, daemon=True).start()
        connection = Connection(
            broker=f"127.0.0.1:{server.getsockname()[1]}",
            security_protocol=protocol,
            sasl_username="agent",
            sasl_password=WRONG,
        )
        with pytest.raises(BrokerAway) as raised:
            await wait_for_broker(connection, patience=0)
        server.shutdown(socket.SHUT_RDWR)

    assert not isinstance(raised.value, NotAdmitted)


def test_a_worker_says_when_its_token_lapses_and_goes_on_with_a_new_one(
    kafka, run, start, prefix, tmp_path
):
    kafka.grant(prefix, Role.WORKER)
    admin = {"broker": kafka.address}
    run(admin, "topics", "apply", "--partitions", 1)
    # On this listener the broker ends each connection after three seconds.
    settings = kafka.settings(Role.WORKER, "OAUTHBEARER") | {"broker": kafka.addresses["BRIEF"]}
    worker = start(settings, "worker")
    eventually(lambda: "restored" in worker.output())

    settings["sasl_token_file"].write_text(token_of("worker", seconds=-3600))
    eventually(
        lambda: "turns us away" in worker.output() and "refused the token" in worker.output()
    )
    settings["sasl_token_file"].write_text(token_of("worker"))

    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, stuck("t"))))
    run(admin, "publish", "run.jsonl")
    eventually(lambda: run(admin, "tail", "cues", "--json", "--from-start", "--to-end").out, 120)
    assert worker.status is None and "eyJ" not in worker.output()
