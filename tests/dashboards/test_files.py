"""What can be known of the dashboards, the alerts and their set-up without running a query."""

import re
import shlex
from inspect import signature
from itertools import product
from urllib.parse import parse_qsl, urlsplit

import pytest
from grafana_foundation_sdk.models import units
from typer.main import get_command

from grafana.generator import FOLDER, render
from grafana.generator.queries import declared
from inner_speech.cli.app import build
from inner_speech.cli.commands.asking import console
from inner_speech.console.app import VIEWS
from inner_speech.console.query import FILTERS
from tests.dashboards.files import (
    ALERTS,
    DASHBOARDS,
    IN_THE_DOCS,
    LABEL_VALUES,
    QUERIES,
    ROOT,
    SELECTOR,
    filled,
    load,
    panels,
)

each_dashboard = pytest.mark.parametrize("dashboard", ["fleet", "pipeline"])
RUNBOOK = (ROOT / "docs/runbook.md").read_text()
EXPRESSIONS = [q.expr for q in (*QUERIES, *IN_THE_DOCS)] + [a["expr"] for a in ALERTS.values()]


def filters(dashboard):
    return [one for one in DASHBOARDS[dashboard]["templating"]["list"] if one["type"] == "query"]


def test_the_json_is_what_the_code_generates():
    committed = {path.name: path.read_text() for path in FOLDER.iterdir()}

    assert committed == render(), "grafana/dashboards/ is stale; run `make dashboards`"


@each_dashboard
def test_every_panel_has_a_unit_a_description_and_a_query(dashboard):
    known = {value for name, value in vars(units).items() if name[0].isupper()}
    for panel in panels(dashboard):
        assert panel["fieldConfig"]["defaults"]["unit"] in known, panel["title"]
        # The last sentence is only about the filters.
        assert re.fullmatch(r".{15,}\. (Filtered by|The filters).*", panel["description"])
        letters = [target["refId"] for target in panel["targets"]]
        assert letters and len(set(letters)) == len(letters), panel["title"]
        for target in panel["targets"]:
            assert target["range"] == (panel["type"] == "timeseries") != target["instant"]
        if panel["type"] == "table":
            columns = panel["fieldConfig"]["overrides"]
            assert [c["matcher"]["options"] for c in columns] == [f"Value #{x}" for x in letters]
            for column in columns:
                assert {p["id"]: p["value"] for p in column["properties"]}["unit"] in known


@each_dashboard
def test_panels_fill_the_grid_with_no_gap_or_overlap(dashboard):
    placed = DASHBOARDS[dashboard]["panels"]
    cells = [
        cell
        for at in (panel["gridPos"] for panel in placed)
        for cell in product(range(at["y"], at["y"] + at["h"]), range(at["x"], at["x"] + at["w"]))
    ]

    assert sorted(cells) == list(product(range(len(cells) // 24), range(24)))
    assert len({panel["id"] for panel in placed}) == len(placed)
    assert len({panel["title"] for panel in panels(dashboard)}) == len(panels(dashboard))


@each_dashboard
def test_everything_asks_the_provisioned_datasource(dashboard):
    [source] = load("provisioning/datasources/prometheus.yml")["datasources"]
    targets = [target for panel in panels(dashboard) for target in panel["targets"]]

    for asker in (*panels(dashboard), *targets, *filters(dashboard)):
        assert asker["datasource"] == {"type": source["type"], "uid": source["uid"]}
    scraping = load("prometheus/prometheus.yml")["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]


@each_dashboard
def test_the_filters_start_at_all_and_take_several_choices(dashboard):
    variables = filters(dashboard)

    assert [variable["name"] for variable in variables] == ["fleet", "rule"]
    for variable in variables:
        assert LABEL_VALUES.fullmatch(variable["query"])[2] == variable["name"]
        assert variable["multi"] and variable["includeAll"] and variable["allValue"] == ".*"
        assert variable["current"]["value"] == ["$__all"]
        assert any(f"${variable['name']}" in q.expr for q in QUERIES if q.dashboard == dashboard)


def test_the_filters_apply_wherever_a_metric_has_their_label():
    for query in QUERIES:
        assert "$" not in filled(query.expr, span="1h", rate_interval="1m")
        for name, matchers in SELECTOR.findall(query.expr):
            for label in ("fleet", "rule"):
                has_it = label in declared().get(name, ())
                assert (f'{label}=~"${label}"' in matchers) == has_it, str(query)


def test_queries_name_only_declared_metrics_and_labels():
    known = declared() | {"ALERTS": ("alertname", "alertstate")}
    for expr in EXPRESSIONS:
        found = SELECTOR.findall(expr)
        assert found, expr
        for name, matchers in found:
            assert set(re.findall(r"(\w+)(?:=~?|![=~])\"", matchers)) <= set(known[name]), expr
        # Each `by` is held to the metric that follows it.
        for grouping in re.finditer(r"\bby \(([^)]*)\)", expr):
            name = SELECTOR.search(expr, grouping.end())[1]
            assert set(grouping[1].split(", ")) <= {"instance", *known[name]}, expr


def test_every_query_of_verdicts_takes_only_those_that_were_reported():
    found = [each for expr in EXPRESSIONS for each in SELECTOR.findall(expr)]
    verdicts = [matchers for name, matchers in found if name == "inner_speech_verdicts_total"]

    assert verdicts and all('source="reported"' in matchers for matchers in verdicts)


def test_only_counters_have_rates_and_every_counter_has_one():
    for expr in EXPRESSIONS:
        for found in SELECTOR.finditer(expr):
            before, name = expr[: found.start()], found[1]
            is_counter = name.endswith(("_total", "_count", "_sum", "_bucket"))
            # After `and`, only its presence counts.
            assert before.endswith("and ") or before.endswith(("rate(", "increase(")) == is_counter


def test_each_alert_links_to_its_entry_in_the_runbook():
    entries = dict(re.findall(r"^## (InnerSpeech\w+)\n(.*?)(?=^## |\Z)", RUNBOOK, re.M | re.S))

    assert len(ALERTS) == 8
    assert entries.keys() == ALERTS.keys()
    for name, alert in ALERTS.items():
        assert alert["annotations"]["runbook_url"] == f"docs/runbook.md#{name.lower()}"
        assert f"| [{name}](#{name.lower()}) | {alert['labels']['severity']} |" in RUNBOOK
        assert "**Meaning.**" in entries[name] and "\n1. " in entries[name]


def test_links_to_the_console_name_its_views_and_filters_and_reach_each_list():
    [address] = (
        v["query"] for v in DASHBOARDS["fleet"]["templating"]["list"] if v["name"] == "console"
    )
    assert urlsplit(address).port == signature(console.command).parameters["port"].default
    links = [(alert["annotations"].get("console_url"), alert["expr"]) for alert in ALERTS.values()]
    for panel in panels("fleet"):
        for link in panel["fieldConfig"]["defaults"].get("links", ()):
            links.append(
                (link["url"].replace("${console:raw}", address), panel["targets"][0]["expr"])
            )

    views = set()
    for url, expr in ((url, expr) for url, expr in links if url):
        view, _, query = url.removeprefix(address).partition("?")
        views.add(view)
        assert dict(parse_qsl(query)).keys() <= {*FILTERS}, url
        for label in re.findall(r"labels\.(\w+)", url):
            assert re.search(rf"by \([^)]*{label}", expr), url
    assert views == VIEWS.keys() - {"/", "/task"}


def test_each_alert_is_tested_firing_and_silent():
    checks = [
        check
        for path in ROOT.glob("grafana/alert-tests/*.yml")
        for test in load(path)["tests"]
        for check in test["alert_rule_test"]
    ]

    tested = {(check["alertname"], bool(check.get("exp_alerts"))) for check in checks}
    assert tested == set(product(ALERTS, (True, False)))


def test_the_panels_that_the_runbook_names_exist():
    named = set(re.findall(r"(?<!\*)\*([A-Z][^*\n]+)\*(?!\*)", RUNBOOK))

    assert named and named <= {query.panel for query in QUERIES}


def test_the_commands_that_we_advise_are_accepted():
    texts = [RUNBOOK]
    texts += [panel["description"] for dashboard in DASHBOARDS for panel in panels(dashboard)]
    texts += [alert["annotations"]["description"] for alert in ALERTS.values()]
    advised = {line for text in texts for line in re.findall(r"`inner-speech ([^`]+)`", text)}
    assert len(advised) > 10
    root = get_command(build())
    for line in advised:
        command, words = root, shlex.split(line)
        while hasattr(command, "get_command") and words and not words[0].startswith("-"):
            command = command.get_command(None, words.pop(0))
            assert command, line
        # Raises for an unknown flag, or an argument that is missing or extra.
        command.make_context("inner-speech", words)
