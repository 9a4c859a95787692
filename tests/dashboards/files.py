"""The committed dashboards, read as Grafana would read them."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import yaml

ROOT = Path(__file__).parents[2]
GRAFANA = ROOT / "grafana"
DASHBOARDS = {
    path.stem: json.loads(path.read_text()) for path in sorted(GRAFANA.glob("dashboards/*.json"))
}
SELECTOR = re.compile(r"\b(inner_speech_\w+|ALERTS)(?:\{([^}]*)\})?")
LABEL_VALUES = re.compile(r"label_values\((.+),\s*(\w+)\)")


class Query(NamedTuple):
    dashboard: str
    panel: str
    legend: str
    expr: str
    instant: bool

    def __str__(self):
        return f"{self.dashboard}: {self.panel}: {self.legend}"


def load(path):
    return yaml.safe_load((GRAFANA / path).read_text())


def panels(dashboard):
    return [panel for panel in DASHBOARDS[dashboard]["panels"] if panel["type"] != "row"]


QUERIES = [
    Query(dashboard, panel["title"], target["legendFormat"], target["expr"], target["instant"])
    for dashboard in DASHBOARDS
    for panel in panels(dashboard)
    for target in panel["targets"]
]
ALERTS = {
    rule["alert"]: rule
    for group in load("prometheus/alerts.yml")["groups"]
    for rule in group["rules"]
}
IN_THE_DOCS = [
    Query("docs", page.name, str(number), expr, instant=True)
    for page in sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    for number, expr in enumerate(re.findall(r"```promql\n(.*?)```", page.read_text(), re.S), 1)
]


def query_of(panel, legend=None):
    [found] = (q for q in QUERIES if q.panel == panel and legend in (None, q.legend))
    return found


def filled(expr, *, span, rate_interval, fleet=".*", rule=".*"):
    """With its variables replaced. One that is not known here raises KeyError."""
    values = {"__range": span, "__rate_interval": rate_interval, "fleet": fleet, "rule": rule}
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], expr)


def chosen(*values):
    """What Grafana writes into a query for these choices of a variable."""
    escaped = [re.sub(r"[$^*{}\[\]+?.()|]", r"\\\\\g<0>", value) for value in values]
    return escaped[0] if len(values) == 1 else f"({'|'.join(escaped)})"
