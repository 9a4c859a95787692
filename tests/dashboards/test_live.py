"""Every query, on a real Prometheus that scrapes the demo and the services that join it."""

import math
import re
import time
from contextlib import ExitStack

import pytest

from inner_speech.analysis.lift import LEAST_TASKS
from inner_speech.bus.topics import declaration
from inner_speech.sandbox.demo import POLICY
from inner_speech.sandbox.fleet import FLEET, MEASURED_RULE
from inner_speech.sandbox.processes import Child, free_port
from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.dashboards.files import (
    ALERTS,
    DASHBOARDS,
    IN_THE_DOCS,
    LABEL_VALUES,
    QUERIES,
    SELECTOR,
    chosen,
    filled,
    panels,
    query_of,
)
from tests.dashboards.prometheus import Prometheus
from tests.gateway.harness import GatewayProcess, environment, failures
from tests.pipeline.harness import PROGRAM
from tests.reflection.scripted import ScriptedModel
from tests.reflection.support import ASK, FAILURE, START, Kafka, LocalReflector, did
from tests.suite.waiting import eventually
from tests.worker.harness import task_in

pytestmark = [pytest.mark.programs, pytest.mark.timeout(420)]

TABLES = {p["title"] for dashboard in DASHBOARDS for p in panels(dashboard) if p["type"] == "table"}
PARTITIONS = declaration().partitions
RARE = "rare (eu.1)"
"""A fleet that is cued once in each partition, before a worker's restart and again after it."""
MORE_POLICY = f"""
# In a long run, the tasks that back off from one rate limit would make a second incident.
incidents = {{ kinds = ["unavailable"], clear_seconds = 3600 }}
monologue.enabled = false
observer.modes = []
fleets.modelled.monologue = {{ enabled = true, quiet_seconds = 0.1, interval_seconds = 0.1 }}
fleets.modelled.observer.modes = ["inside-outsider"]
fleets."{RARE}".rules.repeated-failure.holdout = 0
"""


class Scraped:
    """Plays the scene, stops all but Prometheus, and then answers as of the scene's end."""

    def __init__(self, folder, lasting):
        self.folder, self.policy = folder, folder / "policy.toml"
        self.policy.write_text(POLICY + MORE_POLICY)
        self.start = math.floor(time.time())
        with ExitStack() as self._scene:
            self._set_up(lasting)
            self._play()
            self.end = time.time()

    def _set_up(self, lasting):
        command = [*PROGRAM, "demo", "--keep-running", "--mishaps", "--policy", str(self.policy)]
        demo = Child(command, self.folder / "demo.log", env=environment())
        self._scene.callback(demo.stop)

        def addresses():
            assert demo.status is None, demo.output()
            return re.search(r"Kafka is at (\S+)\nMetrics are at \S+:(\d+)/", demo.output())

        broker, first_port = eventually(addresses, 180).groups()
        self.connection, self._port = local_connection(broker), free_port()
        self._second = self._join()
        self.gateway = GatewayProcess(broker, self.connection.prefix, self.folder / "gateway.log")
        self._scene.callback(self.gateway.kill)
        model = self._scene.enter_context(ScriptedModel())
        reflector = LocalReflector(self.connection, self.folder / "reflector.log", model.url)
        self._scene.enter_context(reflector)
        self.prometheus = Prometheus(
            self.folder,
            worker=[first_port, self._port],
            gateway=[self.gateway.port],
            reflector=[reflector.port],
        )
        lasting.callback(self.prometheus.kill)

    def _join(self, *arguments):
        arguments = ["--policy", str(self.policy), "--metrics-port", str(self._port), *arguments]
        worker = LocalWorker(self.connection, self.folder / "worker.log", arguments=arguments)
        self._scene.callback(worker.stop)
        return worker

    def _play(self):
        self._cue_the_rare_fleet("before")
        self._use_the_gateway()
        self._until(f"inner_speech_reflector_partitions == {PARTITIONS}")
        self._until("min(inner_speech_observer_present) == 1")
        Kafka(self.connection).send(START, FAILURE, ASK, task_id="observed", fleet="modelled")
        Kafka(self.connection).send(START, did("it"), agent_id="ada", fleet="modelled")
        self._until("count(inner_speech_reflections_total > 0) >= 2")

        # At the same address, so its counters are reset, and with another kind of registry.
        self._second.stop()
        self._until(f'up{{instance=~".+:{self._port}"}} == 0')
        self._second = self._join("--processes", "2")
        self._cue_the_rare_fleet("after")

        for arm in ("cued", "withheld"):
            tasks = f'inner_speech_trials_total{{arm="{arm}", recovered="yes"}}'
            self._until(f"sum({tasks}) > 0")
            self._until(f'sum(inner_speech_trials_total{{arm="{arm}"}}) >= {LEAST_TASKS}')
        self._until('inner_speech_cue_recoveries_total{arm="holdout", recovered="yes"} > 0')
        self._until("max_over_time(inner_speech_proposals_total[10m]) > 0")
        self._until("inner_speech_open_incidents > 0")
        self._until(self._settled)

    @property
    def _settled(self):
        running = 'inner_speech_partitions{state="running"}'
        return f"(sum({running}) == {PARTITIONS} and count({running} > 0) == 2)"

    def _cue_the_rare_fleet(self, stem):
        self._until(self._settled)
        tasks = [task_in(number, PARTITIONS, stem) for number in range(PARTITIONS)]
        events = [event for task in tasks for event in failures(task_id=task, fleet=RARE)]
        Kafka(self.connection).send(*events)
        eventually(lambda: self.gateway.health() == 200)
        for task in tasks:
            assert self.gateway.cue(task, fleet=RARE, wait=30).status == 200
        # Time for a scrape to show 0, and for more to show the count.
        sent = time.time()
        self._until(f'min(timestamp(up{{job=~".+worker"}})) > {sent + 3}')

    def _use_the_gateway(self):
        assert self.gateway.post("/v1/events", START | {"task_id": "posted"}).status == 200
        assert self.gateway.post("/v1/events", {"type": "action"}).status == 422
        assert self.gateway.post("/v1/hooks/claude-code", b"{").status == 200

    def _until(self, expr):
        try:
            eventually(lambda: self.prometheus.value(f"count({expr})"))
        except AssertionError as error:
            raise AssertionError(f"never came true: {expr}") from error

    def fill(self, expr, **choices):
        span = f"{math.ceil(self.end - self.start)}s"
        return filled(expr, span=span, rate_interval="10s", **choices)

    def run(self, query, **choices):
        whole = {"start": self.start, "end": self.end, "step": 1}
        times = {"time": self.end} if query.instant else whole
        return self.prometheus.series(self.fill(query.expr, **choices), **times)

    def figure(self, panel, legend=None, **choices):
        [(_, values)] = self.run(query_of(panel, legend), **choices)
        return values[-1]

    def matching(self, selector, **choices):
        asked = {"match[]": self.fill(selector, **choices), "start": self.start, "end": self.end}
        return self.prometheus.ask("series", **asked)

    def check(self, query):
        results = self.run(query)
        assert results, "it is empty"
        # An `or`, or a `!=`, would hide a part that matches nothing.
        for selector in SELECTOR.finditer(query.expr):
            assert self.matching(selector[0]), f"no series is {selector[0]}"
        return results


@pytest.fixture(scope="module")
def scraped(tmp_path_factory):
    with ExitStack() as lasting:
        yield Scraped(tmp_path_factory.mktemp("scraped"), lasting)


@pytest.mark.parametrize("query", [*QUERIES, *IN_THE_DOCS], ids=str)
def test_every_query_gives_numbers_under_names_of_their_own(scraped, query):
    results = scraped.check(query)

    if named := re.findall(r"{{(\w+)}}", query.legend):
        assert all(labels.keys() == set(named) for labels, _ in results)
    elif query.dashboard != "docs" and query.panel not in TABLES:
        assert [labels for labels, _ in results] == [{}]


@pytest.mark.parametrize(
    ("panel", "right", "wrong"),
    [
        ("Dead letters", "dead_letters_total", "dead_leters_total"),
        ("Never cued", 'cued="never-cued"', 'cued="never"'),
        ("Acceptance", 'status="accepted"', 'state="accepted"'),
        ("Lag", "sum(", "0 / 0 * sum("),
        ("Lag", "sum(", "sum(("),
    ],
)
def test_a_slip_in_a_query_fails_that_check(scraped, panel, right, wrong):
    query = query_of(panel)
    assert right in query.expr

    with pytest.raises(AssertionError):
        scraped.check(query._replace(expr=query.expr.replace(right, wrong)))


@pytest.mark.parametrize("dashboard", DASHBOARDS)
def test_the_filters_offer_each_fleet_and_its_rules(scraped, dashboard):
    def choices(variable, **made):
        selector, label = LABEL_VALUES.fullmatch(variable["query"]).groups()
        return {labels[label] for labels in scraped.matching(selector, **made)}

    fleet, rule, _ = DASHBOARDS[dashboard]["templating"]["list"]
    assert choices(fleet) == {FLEET, RARE, "modelled", "default"}
    assert choices(rule) > {MEASURED_RULE, "unchanged-loop"}
    assert choices(rule, fleet=chosen(RARE)) == {MEASURED_RULE}


def test_rare_things_are_all_counted_across_workers_and_a_restart(scraped):
    # Prometheus extrapolates a young series by up to one scrape.
    assert 2 * PARTITIONS <= scraped.figure("Cues sent", fleet=chosen(RARE)) <= 2.5 * PARTITIONS
    assert scraped.figure("Silence rate", fleet=chosen(RARE)) == pytest.approx(2 / 3, abs=0.02)
    assert scraped.figure("Cues sent", fleet=chosen(RARE, "modelled"), rule="goal-drift") == 0
    assert scraped.figure("Dead letters") == 1
    assert scraped.figure("Incidents opened") == scraped.figure("Open incidents") == 1
    assert scraped.figure("Workers") == 2


def test_scrapes_and_probes_are_not_the_gateways_traffic(scraped):
    [selector] = SELECTOR.finditer(query_of("Gateway requests").expr)

    routes = {labels["route"] for labels in scraped.matching(selector[0])}
    assert len(routes) == 3 and not routes & {"get_metrics", "get_health"}


def test_the_planted_lift_shows(scraped):
    [(labels, [lift])] = scraped.run(query_of("Lift of rules with a holdout", "Lift in recovery"))

    assert labels == {"fleet": FLEET, "rule": MEASURED_RULE}
    assert 0.15 < lift <= 1


def test_the_mishaps_raise_their_alerts_and_no_rule_fails(scraped):
    firing = scraped.prometheus.series('ALERTS{alertstate="firing"}', time=scraped.end)
    groups = scraped.prometheus.ask("rules")["groups"]

    names = sorted(labels["alertname"] for labels, _ in firing)
    assert names == ["InnerSpeechDeadLetters", "InnerSpeechIncident"]
    health = {rule["name"]: rule["health"] for group in groups for rule in group["rules"]}
    assert health == dict.fromkeys(ALERTS, "ok")


def test_alerts_read_series_that_exist_and_see_healthy_partitions_as_healthy(scraped):
    for alert in ALERTS.values():
        for selector in SELECTOR.finditer(alert["expr"]):
            assert scraped.matching(selector[0]), selector[0]
    # As if idle, since progress alone would excuse them.
    stalled = ALERTS["InnerSpeechPartitionStalled"]["expr"]
    unfit = stalled[stalled.index("max by") : stalled.index("or max by")]
    assert scraped.prometheus.series(unfit, time=scraped.end) == []
    moving = scraped.run(query_of("Throughput by partition"))
    assert len(moving) == PARTITIONS and all(max(values) > 0 for _, values in moving)
