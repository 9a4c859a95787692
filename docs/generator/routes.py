"""The gateway's routes, from what FastAPI knows of them."""

from typing import Any

from docs.generator.pages import codes, table
from inner_speech.gateway.routes import cues, hooks, policy, records, status, traces

_ROUTES: list[Any] = [
    route
    for module in (records, cues, hooks, traces, policy, status)
    for route in module.router.routes
]
_REFUSALS = range(400, 600)


def _section(routes: list[Any]) -> str:
    route = routes[0]
    parts = [f"## {', '.join(f'{min(r.methods)} {r.path_format}' for r in routes)}"]
    parts.append(route.description)
    parameters = [(f"`{p.alias}`", p.field_info.description) for p in route.dependant.query_params]
    if parameters:
        parts.append(table(("Parameter", "Meaning"), parameters))
    answers = route.responses.items()
    parts += [f"{code}: {one['description']}" for code, one in answers if code not in _REFUSALS]
    parts.append(f"Refusals: {codes(code for code in route.responses if code in _REFUSALS)}.")
    return "\n\n".join(parts)


def reference() -> str:
    alike: dict[str, list[Any]] = {}
    for route in _ROUTES:
        alike.setdefault(route.description, []).append(route)
    refusals = {
        (f"`{code}`", answer["description"])
        for route in _ROUTES
        for code, answer in route.responses.items()
        if code in _REFUSALS
    }
    sections = map(_section, alike.values())
    return "\n\n".join([*sections, "## Refusals", table(("Status", "Meaning"), sorted(refusals))])
