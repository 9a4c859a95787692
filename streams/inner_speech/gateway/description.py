"""The OpenAPI description: the routes' own, with the protocol's records as its schemas."""

from typing import Any, Final

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from inner_speech.engine.local_policy import LocalPolicy
from inner_speech.gateway.errors import Problem
from inner_speech.gateway.routes import hooks
from inner_speech.gateway.routes.common import named
from inner_speech.gateway.routes.records import Accepted
from inner_speech.protocol import Cue
from inner_speech.wire import catalog

_SUMMARY: Final = "Post what agents do, and get their cues."


def describe(app: FastAPI, *, has_tokens: bool) -> dict[str, Any]:
    document = get_openapi(
        title=app.title, version=app.version, summary=_SUMMARY, routes=app.routes
    )
    models: tuple[Any, ...] = (*catalog.INPUTS.values(), Cue, LocalPolicy, Accepted, Problem)
    _, found = models_json_schema(
        [(model, "validation") for model in models], ref_template=named("{model}")["$ref"]
    )
    schemas = found["$defs"]
    for union, members in ("Event", catalog.EVENTS), ("Outcome", catalog.OUTCOMES):
        for model in members.values():
            # In Python the class says the type. In JSON only this field does.
            schemas[model.__name__]["required"].append("type")
            del schemas[model.__name__]["properties"]["type"]["default"]
        mapping = {name: named(model.__name__)["$ref"] for name, model in members.items()}
        schemas[union] = {
            "oneOf": [{"$ref": ref} for ref in mapping.values()],
            "discriminator": {"propertyName": "type", "mapping": mapping},
        }
    # A hook's route answers a bad parameter as it does any other trouble.
    for path in hooks.PATHS:
        del document["paths"][path]["post"]["responses"]["422"]
    token = {"type": "http", "scheme": "bearer", "description": "A token belongs to one fleet."}
    document["components"] = {"schemas": schemas, "securitySchemes": {"token": token}}
    document["security"] = [{"token": []}] if has_tokens else []
    return document
