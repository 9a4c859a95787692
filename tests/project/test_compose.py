"""What can be checked of the containers without an engine."""

import json
import os
import re
import stat
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest

from inner_speech.gateway.access import Access
from inner_speech.sandbox.jars import KAFKA_VERSION
from inner_speech.sandbox.processes import LOOPBACK, Child, free_port
from inner_speech.sandbox.worker import Samples
from tests.project import composition
from tests.project.composition import ROOT, entrypoint, parse, unknown_variables, variables
from tests.reflection.scripted import ScriptedModel
from tests.suite.waiting import eventually

pytestmark = pytest.mark.programs

ALWAYS = {"kafka", "topics", "worker", "gateway", "console", "prometheus", "grafana"}
OURS = ("topics", "worker", "gateway", "console", "demo-fleet", "reflector")
PATH = f"{Path(sys.executable).parent}:{os.defpath}"


@pytest.fixture(scope="module")
def services():
    return composition.services("*")


def port_of(service):
    given = parse(service["command"])[1]
    return given.get("port") or given["metrics_port"]


def test_each_profile_adds_its_service_and_none_needs_a_variable(services):
    assert set(composition.services()) == ALWAYS
    assert set(composition.services("demo")) == ALWAYS | {"demo-fleet"}
    assert set(composition.services("reflect")) == ALWAYS | {"reflector"}
    assert {name for name, service in services.items() if "build" in service} == set(OURS)


def test_ports_are_on_loopback_and_no_two_containers_want_the_same(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    fixed = [port["published"] for port in ports if port.get("published")]
    assert len(fixed) == len(set(fixed))
    worker = services["worker"]
    assert worker["deploy"]["replicas"] > 1
    assert not any(port.get("published") for port in worker["ports"])
    assert not worker.keys() & {"container_name", "network_mode", "volumes"}


def test_images_are_pinned_and_kafka_is_the_version_that_the_tests_use(services):
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
    for service in services.values():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])


def test_all_that_stay_up_have_a_health_check_and_start_after_what_they_need(services):
    assert {name for name in services if "healthcheck" not in services[name]} == {"topics"}
    assert services["topics"]["restart"] == "no"
    waits = {
        name: {other: how["condition"] for other, how in services[name]["depends_on"].items()}
        for name in OURS
    }
    assert waits.pop("topics") == {"kafka": "service_healthy"}
    assert waits.pop("demo-fleet") == {"worker": "service_healthy"}
    assert all(wait == {"topics": "service_completed_successfully"} for wait in waits.values())


def test_data_is_in_volumes_and_the_checkout_is_mounted_read_only(services):
    def kept(name):
        return [one["target"] for one in services[name]["volumes"] if one["type"] == "volume"]

    assert kept("kafka") == [services["kafka"]["environment"]["KAFKA_LOG_DIRS"]]
    assert f"--storage.tsdb.path={kept('prometheus')[0]}" in services["prometheus"]["command"]
    assert kept("grafana") == ["/var/lib/grafana"]
    assert kept("console") == kept("gateway")
    assert kept("gateway") == re.findall("WORKDIR (.+)", (ROOT / "Dockerfile").read_text())[-1:]
    for service in services.values():
        for mount in service.get("volumes", ()):
            if mount["type"] == "bind":
                assert mount["read_only"]
                assert any(Path(mount["source"]).iterdir())


def test_prometheus_and_grafana_find_what_their_files_name(services):
    def mounted(name, path):
        mount = next(
            one
            for one in services[name]["volumes"]
            if one["type"] == "bind" and path.startswith(one["target"])
        )
        return Path(mount["source"] + path.removeprefix(mount["target"]))

    config = mounted("prometheus", services["prometheus"]["command"][0].partition("=")[2])
    targets = dict(re.findall(r"names: \[(\S+)\].*?port: (\d+)", config.read_text()))
    assert targets.keys() == {"worker", "gateway", "reflector"}
    for name, port in targets.items():
        given = parse(services[name]["command"])[1]
        assert (given.get("host") or given["metrics_host"]) == "0.0.0.0"
        assert int(port) == port_of(services[name]) == services[name]["ports"][0]["target"]

    (source,) = mounted("grafana", "/etc/grafana/provisioning/datasources").iterdir()
    assert f"http://prometheus:{services['prometheus']['ports'][0]['target']}" in source.read_text()
    (provider,) = mounted("grafana", "/etc/grafana/provisioning/dashboards").iterdir()
    boards = mounted("grafana", re.search(r"path: (\S+)", provider.read_text())[1])
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert mounted("grafana", home) in boards.glob("*.json")


@pytest.mark.parametrize("name", OURS)
def test_the_cli_accepts_its_arguments_its_variables_and_its_health_check(services, name):
    service = services[name]
    listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert f"INSIDE://{parse(service['command'])[1]['broker']}" in listeners.split(",")
    assert unknown_variables(service) == set()
    if check := service.get("healthcheck"):
        assert check["test"][:3] == ["CMD", "inner-speech", "probe"]
        assert parse(check["test"][2:])[1]["port"] == port_of(service)


def test_a_mistyped_or_misplaced_variable_and_a_wrong_flag_would_be_noticed(services):
    wrong = {"INNER_SPEECH_LOG_FORMATS": "json", "INNER_SPEECH_MODEL_KEY": None}
    worker = services["worker"]
    assert unknown_variables(worker | {"environment": worker["environment"] | wrong}) == set(wrong)
    with pytest.raises(Exception, match="No such option"):
        parse([*worker["command"], "--metric-port", "1"])


def test_no_secret_has_a_default(services):
    for service in services.values():
        assert not [name for name in variables(service) if re.search("PASSWORD|_KEY|TOKEN", name)]


def test_grafana_gets_secrets_that_are_made_once_or_does_not_start(services, tmp_path):
    def start(data):
        show = ["printenv", "GF_SECURITY_ADMIN_PASSWORD", "GF_SECURITY_SECRET_KEY"]
        env = {"PATH": os.defpath, "GF_PATHS_DATA": str(data)}
        command = [*entrypoint(services["grafana"]), *show]
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout.split()

    (tmp_path / "other").mkdir()
    secrets = start(tmp_path)
    assert start(tmp_path) == secrets
    assert len({*secrets, *start(tmp_path / "other")}) == 4
    assert all(re.fullmatch("[0-9a-f]{32}", secret) for secret in secrets)
    kept = tmp_path / "admin-password"
    assert (kept.read_text().strip(), stat.S_IMODE(kept.stat().st_mode)) == (secrets[0], 0o600)
    command = [*entrypoint(services["grafana"]), "true"]
    env = {"PATH": os.defpath, "GF_PATHS_DATA": str(tmp_path / "missing")}
    assert subprocess.run(command, env=env, capture_output=True).returncode != 0


def test_the_gateway_makes_its_token_once(services, tmp_path):
    gateway, tokens = services["gateway"], set()
    file = tmp_path / parse(gateway["command"])[1]["tokens"]
    for _ in range(2):
        start = [*entrypoint(gateway), "--version"]
        subprocess.run(start, cwd=tmp_path, env={"PATH": PATH}, check=True)
        tokens.add(file.read_text())
    assert len(tokens) == 1
    assert Access(None, file).has_tokens


def test_our_services_run_as_written_pass_their_checks_and_give_cues(broker, prefix, tmp_path):
    """Only the addresses differ from those in the containers."""
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel())
        services = composition.services(
            "*",
            INNER_SPEECH_MODEL_URL=model.url,
            INNER_SPEECH_MODEL="m",
            INNER_SPEECH_PARTITIONS="2",
        )
        ports = {name: free_port() for name in OURS[1:]}
        here = {"kafka:19092": broker, "0.0.0.0": LOOPBACK}
        here |= {str(port_of(services[name])): str(port) for name, port in ports.items()}

        def start(name):
            service = services[name]
            words = [here.get(word, word) for word in (*entrypoint(service), *service["command"])]
            env = variables(service) | {"PATH": PATH, "INNER_SPEECH_PREFIX": prefix}
            at_home = ["sh", "-c", 'cd "$0" && exec "$@"', str(tmp_path)]
            child = Child([*at_home, *words], tmp_path / f"{name}.log", env=env)
            stack.callback(child.kill)
            return child

        def is_healthy(name):
            assert running[name].status is None, running[name].output()
            check = [here.get(word, word) for word in services[name]["healthcheck"]["test"][1:]]
            return subprocess.run(check, env={"PATH": PATH}, capture_output=True).returncode == 0

        def cues():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://{LOOPBACK}:{ports['worker']}/metrics") as response:
                return Samples(response.read().decode()).total("cues_total")

        set_up = start("topics")
        assert set_up.wait(120) == 0, set_up.output()
        running = {name: start(name) for name in ports}
        for name in running:
            eventually(lambda name=name: is_healthy(name))
        eventually(cues)
        for child in running.values():
            child.stop()
            lines = [json.loads(line) for line in child.output().splitlines()]
            assert (child.status, lines[-1]["event"]) == (0, "stopped")
