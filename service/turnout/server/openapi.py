"""The OpenAPI document, generated from the Structs that the routes read and write."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from turnout.engine.decision import Decision
from turnout.server.calls import CALLS, DECIDE_BATCH, REPLAY, Call, Failure

JSON_LINES = "application/x-ndjson"

_REFERENCE = "#/components/schemas/{name}"


@cache
def openapi_document() -> dict[str, Any]:
    types = [Failure, *(call.request for call in CALLS)]
    types += [call.response for call in CALLS if call is not DECIDE_BATCH]
    _, schemas = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    # msgspec describes only the unions that it can decode, which takes a tag.
    answers = {"type": "array", "items": {"oneOf": [_reference(Decision), _reference(Failure)]}}
    schemas[DECIDE_BATCH.response.__name__] = {
        "type": "object",
        "properties": {"responses": answers},
        "required": ["responses"],
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Turnout", "version": version("turnout")},
        "paths": {call.path: {"post": _operation(call)} for call in CALLS},
        "security": [{"token": []}, {}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(call: Call) -> dict[str, Any]:
    answer = _content(call.response, JSON_LINES if call is REPLAY else "application/json")
    return {
        "operationId": call.name,
        "summary": call.summary,
        "description": f"Scope: {' or '.join(call.scopes)}.",
        "requestBody": {"required": True, "content": _content(call.request)},
        "responses": {
            "200": {"description": "The answer.", "content": answer},
            "default": {"description": "Why there is none.", "content": _content(Failure)},
        },
    }


def _content(struct: type[Any], media_type: str = "application/json") -> dict[str, Any]:
    return {media_type: {"schema": _reference(struct)}}


def _reference(struct: type[Any]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(name=struct.__name__)}
