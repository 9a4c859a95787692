"""Charts as inline SVG. Widths are percentages and words stay outside, so they fit any screen."""

from collections.abc import Mapping, Sequence

from inner_speech.analysis.report.markup import Content, Html, tag


def bar(parts: Mapping[str, int], whole: int) -> Html:
    """Parts end to end, each named by its class, on a track that stands for `whole`."""
    shapes, start = [], 0.0
    for kind, count in parts.items():
        if count > 0 and whole > 0:
            width = max(count / whole, 0.004)
            title = tag("title", f"{kind}: {count:,}")
            shapes.append(
                tag("rect", title, class_=kind, x=_at(start), width=_at(width), height=12)
            )
            start += count / whole
    return _chart("bar", 12, ", ".join(f"{n:,} {kind}" for kind, n in parts.items()), shapes)


def columns(values: Sequence[tuple[str, int]], kind: str) -> Html:
    """One for each label and value, from zero up to the largest."""
    top, step = max(1, *(value for _, value in values)), 1 / len(values)
    shapes = (
        tag(
            "rect",
            tag("title", f"{label}: {value:,}"),
            class_=kind,
            x=_at((index + 0.1) * step),
            width=_at(0.8 * step),
            y=_at(1 - max(value / top, 0.02)),
            height="100%",
        )
        for index, (label, value) in enumerate(values)
        if value
    )
    return _chart("columns", 64, f"{kind} over time, at most {top:,}", shapes)


def interval(low: float, estimate: float, high: float, reach: float, label: str) -> Html:
    """On an axis from `-reach` to `reach`, with a line at zero."""
    left, centre, right = (_at(0.5 + 0.48 * value / reach) for value in (low, estimate, high))
    shapes = (
        tag("line", class_="axis", x1="2%", x2="98%", y1=14, y2=14),
        tag("line", class_="zero", x1="50%", x2="50%", y1=0, y2=28),
        tag("line", class_="range", x1=left, x2=right, y1=14, y2=14),
        tag("circle", cx=centre, cy=14, r=5),
    )
    return _chart("interval", 28, label, shapes)


def _chart(kind: str, height: int, label: str, shapes: Content) -> Html:
    return tag(
        "svg", shapes, class_=kind, width="100%", height=height, role="img", aria_label=label
    )


def _at(share: float) -> str:
    return f"{share:.2%}"
