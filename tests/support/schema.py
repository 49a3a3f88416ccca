"""Checks results against the published schema, and that they have no member that it lacks."""

import functools
import json

import jsonschema

from support.places import ROOT

PUBLISHED = json.loads((ROOT / "docs" / "results.schema.json").read_text())


def closed(schema):
    """Each object that is used whole, and not as a part of another, allows no further members."""
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    for key in ("items", "additionalProperties"):
        if "$ref" in copy.get(key, {}):
            copy[key]["unevaluatedProperties"] = False
    return copy


@functools.cache
def validator():
    return jsonschema.Draft202012Validator(closed(PUBLISHED) | {"unevaluatedProperties": False})


def valid(text):
    message = json.loads(text)
    validator().validate(message)
    return message
