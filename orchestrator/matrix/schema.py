"""Generate the JSON Schema of `matrix.toml` from the keys that the loader reads."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from orchestrator.axes import BUILT_IN
from orchestrator.matrix import gate_table, github_table
from orchestrator.matrix.axes_table import read_value
from orchestrator.matrix.keys import KEYS, OWNERS, SHAPE_KEYS
from orchestrator.model import Key
from orchestrator.support import values
from orchestrator.support.values import Parser, Schema


def matrix_schema() -> Schema:
    suite = {"$ref": "#/definitions/suite"}
    tables = {
        "axes": _axes(),
        "defaults": {"description": "Keys for every suite.", "allOf": [suite]},
        "suite": {
            "description": "Name -> a command, and the axes to cross it with.",
            "type": "object",
            "minProperties": 1,
            "additionalProperties": suite,
        },
        "gate": {"description": "What a release needs.", **_gate()},
        "github": {"description": "The workflow of GitHub Actions.", **_github()},
    }
    return {
        # This is the newest draft that all the TOML plug-ins of editors can read.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "matrix.toml of proofmatrix",
        **_closed(tables),
        "required": ["suite"],
        "definitions": {"suite": _suite(), **{name: _property(key) for name, key in KEYS.items()}},
    }


def _axes() -> Schema:
    listed = {"anyOf": [read_value.schema, {"type": "array", "items": read_value.schema, "minItems": 1}]}
    return {
        "description": "Each axis and its values.",
        "type": "object",
        "properties": {name: {"description": "A built-in axis.", **listed} for name in BUILT_IN},
        "additionalProperties": listed,
    }


def _suite() -> Schema:
    settings = {name: {"$ref": f"#/definitions/{name}"} for name in KEYS}
    shape = _properties(SHAPE_KEYS.values())
    shape["when"]["additionalProperties"] = _closed(settings)
    return _closed(shape | settings)


def _gate() -> Schema:
    gate = _properties(gate_table.GATE_KEYS)
    waiver = _closed(_properties(gate_table.WAIVER_KEYS))
    gate["waiver"]["items"] = {**waiver, "required": list(gate_table.REQUIRED)}
    return _closed(gate)


def _github() -> Schema:
    runner = {"anyOf": [values.texts.schema, {"type": "object", "additionalProperties": values.texts.schema}]}
    triggers = values.one_or_many({"enum": list(github_table.TRIGGERS)})
    checkout = {
        "lfs": values.flag.schema,
        "submodules": {"enum": [True, False, "recursive"]},
        "token": values.matching(github_table.EXPRESSION),
    }
    python = {"anyOf": [values.matching(github_table.PYTHON_VERSION), {"const": False}]}
    steps = values.one_or_many({"anyOf": [values.text.schema, _step()]})
    return _closed(
        {
            "on": {"description": "The events that start it.", **triggers},
            "runs_on": {"description": "A runner's labels, or selector -> labels.", **runner},
            "install": {"description": "The command that installs proofmatrix.", **values.text.schema},
            "checkout": {"description": "Inputs of the checkout step.", **_closed(checkout)},
            "python": {"description": "A Python version, or false for the runner's own.", **python},
            "steps": {"description": "Commands or steps of your own, before the cells run.", **steps},
        }
    )


def _step() -> Schema:
    scalar = {"type": ["string", "integer", "boolean"]}
    table = {"type": "object", "additionalProperties": scalar}
    keys: dict[str, Schema] = dict.fromkeys(github_table.STEP_KEYS, scalar)
    keys |= dict.fromkeys(github_table.STEP_TEXTS, values.text.schema)
    keys |= dict.fromkeys(github_table.STEP_TABLES, table)
    return {**_closed(keys), "oneOf": [{"required": ["uses"]}, {"required": ["run"]}]}


def _closed(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _properties(keys: Iterable[Key]) -> dict[str, dict[str, Any]]:
    return {key.name: _property(key) for key in keys}


def _property(key: Key) -> dict[str, Any]:
    if not isinstance(key.parse, Parser):
        raise TypeError(f"the parser of {key.name} has no schema: decorate it with values.takes")
    owner = f" For suites over {OWNERS[key.name]}." if key.name in OWNERS else ""
    return {"description": key.doc + owner, **key.parse.schema}
