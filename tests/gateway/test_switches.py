"""A client that has a gateway learns the roll-out from it."""

from itertools import count

import inner_speech
from tests.cli.conftest import cli  # noqa: F401
from tests.gateway.harness import TOKENS, GatewayProcess, eventually


def test_the_local_check_obeys_its_own_fleets_switches(cli, broker, prefix, tmp_path, monkeypatch):  # noqa: F811
    def advised():
        return client.task(next(tasks)).check("bash", {"command": "rm -rf /srv/data"}) is not None

    def roll_out(*order):
        assert cli("rollout", *order, "--broker", broker, "--prefix", prefix).status == 0

    monkeypatch.setenv("INNER_SPEECH_PARTITIONS", "1")
    tasks, tokens = count(1), ",".join(f"{fleet}:{token}" for fleet, token in TOKENS.items())
    roll_out("off", "--fleet", "red")
    settings = {"gateway_tokens": tokens, "partitions": 1}
    with (
        GatewayProcess(broker, prefix, tmp_path / "log", **settings) as gateway,
        inner_speech.connect(gateway.url, token=TOKENS["red"]) as client,
    ):
        assert not advised()
        assert gateway.get("/v1/switches").status == 401
        assert b"red" not in gateway.get("/v1/switches", token=TOKENS["blue"]).body
        roll_out("live", "--fleet", "red")
        eventually(advised)
