"""Outcomes that came before their cue."""

from functools import cache
from typing import Annotated, Final

from pydantic import Field, TypeAdapter

from inner_speech.engine.state.workspace import Workspace
from inner_speech.protocol import Outcome

_PARKED: Final = 64


@cache
def _outcomes() -> TypeAdapter[Outcome]:
    return TypeAdapter(Annotated[Outcome, Field(discriminator="type")])


def park(workspace: Workspace, outcome: Outcome) -> tuple[Outcome, ...]:
    """Returns those that had to make room."""
    waiting = (*workspace.parked, outcome.model_dump_json(exclude_none=True).encode())
    workspace.parked = waiting[-_PARKED:]
    return tuple(map(_outcomes().validate_json, waiting[:-_PARKED]))


def parked(workspace: Workspace) -> list[Outcome]:
    return [_outcomes().validate_json(stored) for stored in workspace.parked]
