"""The kinds of panel, and the frame that both dashboards share."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Final, NamedTuple, TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table
from grafana_foundation_sdk.builders import timeseries as series
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana.generator import links
from grafana.generator.queries import FILTERS, label_values

DATASOURCE: Final = styles.DataSourceRef(type_val="prometheus", uid="inner-speech-prometheus")
SHARE: Final = units.PercentUnit

_TAG: Final = "inner-speech"
_HEIGHT: Final = 8
_STAT_HEIGHT: Final = 4

Panel = stat.Panel | series.Panel | bargauge.Panel | table.Panel
_P = TypeVar("_P", stat.Panel, series.Panel, bargauge.Panel, table.Panel)


class Column(NamedTuple):
    title: str
    unit: str
    query: str
    zero: str = ""
    """Words to show in place of 0."""


def figure(
    title: str,
    description: str,
    unit: str,
    query: str,
    *,
    width: int = 4,
    bad_from: float | None = None,
    empty: str = "No data",
) -> stat.Panel:
    """One number, as of the end of the time range."""
    steps = [models.Threshold(None, "text")]
    if bad_from is not None:
        steps = [models.Threshold(None, "green"), models.Threshold(bad_from, "red")]
    return (
        _panel(stat.Panel(), title, description, unit, width, [_target(query, title).instant()])
        .height(_STAT_HEIGHT)
        .no_value(empty)
        .graph_mode(styles.BigValueGraphMode.NONE)
        .color_mode(styles.BigValueColorMode.VALUE)
        .color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.THRESHOLDS))
        .thresholds(dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
        .reduce_options(_last())
    )


def graph(
    title: str,
    description: str,
    unit: str,
    lines: Mapping[str, str],
    *,
    width: int = 8,
    stacked: bool = False,
    from_zero: bool = True,
    empty: str = "No data",
) -> series.Panel:
    """`lines` has each query by its legend."""
    targets = [_target(query, legend).range() for legend, query in lines.items()]
    stacking = styles.StackingMode.NORMAL if stacked else styles.StackingMode.NONE
    panel = (
        _panel(series.Panel(), title, description, unit, width, targets)
        .no_value(empty)
        .line_width(1)
        .fill_opacity(40 if stacked else 8)
        .stacking(common.StackingConfig().mode(stacking).group("A"))
        .color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.PALETTE_CLASSIC))
        .legend(
            common.VizLegendOptions()
            .show_legend(True)
            .display_mode(styles.LegendDisplayMode.LIST)
            .placement(styles.LegendPlacement.BOTTOM)
        )
        .tooltip(
            common.VizTooltipOptions()
            .mode(styles.TooltipDisplayMode.MULTI)
            .sort(styles.SortOrder.DESCENDING)
        )
    )
    if unit == SHARE:
        panel.max(1)
    return panel.min(0) if from_zero else panel


def bars(
    title: str,
    description: str,
    unit: str,
    legend: str,
    query: str,
    *,
    width: int = 8,
    empty: str = "None in this time range",
) -> bargauge.Panel:
    """A bar for each series, as of the end of the time range."""
    colour = dashboard.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color("blue")
    panel = (
        _panel(
            bargauge.Panel(), title, description, unit, width, [_target(query, legend).instant()]
        )
        # Without a name of its own, a bar that is alone has no label.
        .display_name(re.sub(r"{{(\w+)}}", r"${__field.labels.\1}", legend))
        .no_value(empty)
        .min(0)
        .color_scheme(colour)
        .orientation(styles.VizOrientation.HORIZONTAL)
        .display_mode(styles.BarGaugeDisplayMode.BASIC)
        .value_mode(styles.BarGaugeValueMode.TEXT)
        .reduce_options(_last())
    )
    return panel.max(1) if unit == SHARE else panel


def rows(title: str, description: str, *columns: Column, width: int = 24) -> table.Panel:
    """A row for each set of labels, which the columns' queries must share."""
    targets = [
        _target(column.query, column.title).instant().format(PromQueryFormat.TABLE)
        for column in columns
    ]
    panel = _panel(table.Panel(), title, description, units.Short, width, targets).no_value("-")
    for id_, options in ("merge", {}), ("organize", {"excludeByName": {"Time": True}}):
        panel.with_transformation(models.DataTransformerConfig(id_val=id_, options=options))
    for letter, column in zip(ascii_uppercase, columns, strict=False):
        settings: dict[str, object] = {"displayName": column.title, "unit": column.unit}
        if column.zero:
            words = {"0": models.ValueMappingResult(text=column.zero)}
            settings["mappings"] = [models.ValueMap(options=words)]
        settings_list = [models.DynamicConfigValue(*setting) for setting in settings.items()]
        panel.override_by_name(f"Value #{letter}", settings_list)
    return panel


def leading_to(view: str, panel: _P) -> _P:
    """A click on one of its values opens that view of the console."""
    legends = " ".join(getattr(t, "legend_format", "") for t in panel.build().targets or ())
    return panel.data_links([links.to(view, legends)])


def frame(name: str, description: str, sections: Mapping[str, Sequence[Panel]]) -> models.Dashboard:
    """`sections` has the panels by their row's title. Each line's widths must add up to 24."""
    fleets = label_values("fleet", "events_total", "model_calls_total")
    seen = ("cues_total", "unsent_cues_total", "withheld_total")
    builder = (
        dashboard.Dashboard(f"inner-speech: {name}")
        .uid(f"inner-speech-{name.lower()}")
        .description(description)
        .tags([_TAG])
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(_filter("fleet", fleets))
        .with_variable(_filter("rule", label_values("rule", *seen, where='fleet=~"$fleet"')))
        .with_variable(links.address())
        .link(links.to("stuck"))
        .link(
            dashboard.DashboardLink("inner-speech")
            .type(models.DashboardLinkType.DASHBOARDS)
            .tags([_TAG])
            .include_vars(True)
            .keep_time(True)
        )
    )
    for title, panels in sections.items():
        builder.with_row(dashboard.Row(title))
        for panel in panels:
            builder.with_panel(panel)
    built = builder.build()
    for link in built.links or ():
        # The SDK's default would hide it in a menu.
        link.placement = None  # type: ignore[assignment]
    for number, placed in enumerate(built.panels or (), 1):
        placed.id_val = number
    return built


def _panel(
    panel: _P,
    title: str,
    description: str,
    unit: str,
    width: int,
    targets: Sequence[prometheus.Dataquery],
) -> _P:
    for letter, target in zip(ascii_uppercase, targets, strict=False):
        panel.with_target(target.ref_id(letter))
    text = " ".join(target.build().expr for target in targets)
    heeded = " and ".join(name for name in FILTERS if f"${name}" in text)
    note = f"Filtered by {heeded}." if heeded else "The filters do not apply."
    if unit == SHARE:
        panel.decimals(1)
    panel.title(title).description(f"{description} {note}").unit(unit)
    return panel.datasource(DATASOURCE).span(width).height(_HEIGHT)


def _target(query: str, legend: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATASOURCE).expr(query).legend_format(legend)


def _last() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"]).values(False)


def _filter(name: str, query: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(query)
        .definition(query)
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        # Also matches a value that has appeared since the choices were loaded.
        .all_value(".*")
        .current(models.VariableOption(selected=True, text=["All"], value=["$__all"]))
    )
