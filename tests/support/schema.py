"""Checking a JSON digest against the published schema."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

SCHEMA_PATH = Path(__file__).parents[2] / "docs" / "digest.schema.json"


def _closed(node):
    """The published schema lets a later release add fields. This one must describe every field of its own."""
    return {"additionalProperties": False, **node} if "properties" in node else node


@cache
def _validator():
    schema = json.loads(SCHEMA_PATH.read_text(), object_hook=_closed)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def validate(document):
    """Returns the document. Raises jsonschema.ValidationError."""
    _validator().validate(document)
    return document
