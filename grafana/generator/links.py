"""Links from the panels to the console's views."""

import re
from typing import Final

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as models

from grafana.generator.queries import FILTERS

ADDRESS: Final = "http://127.0.0.1:8788"

_TITLES: Final = {
    "stuck": "See the stuck tasks",
    "troubles": "See what recurs",
    "review": "Review the cues",
    "rules": "See each rule's verdicts",
}


def address() -> dashboard.TextBoxVariable:
    choice = models.VariableOption(selected=True, text=ADDRESS, value=ADDRESS)
    return (
        dashboard.TextBoxVariable("console").label("Console").default_value(ADDRESS).current(choice)
    )


def to(view: str, legend: str = "") -> dashboard.DashboardLink:
    """With the time range, and the fleet and rule of a series whose legend names them."""
    named = [label for label in re.findall(r"{{(\w+)}}", legend) if label in FILTERS]
    query = [f"{label}=${{__field.labels.{label}:percentencode}}" for label in named]
    if view != "stuck":  # That is always as of now.
        query += ["since=${__from:date:iso}", "until=${__to:date:iso}"]
    return (
        dashboard.DashboardLink(_TITLES[view])
        .type(models.DashboardLinkType.LINK)
        .url(f"${{console:raw}}/{view}?{'&'.join(query)}".rstrip("?"))
        .target_blank(True)
    )
