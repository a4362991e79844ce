"""Generate the JSON Schema of `matrix.toml` from the keys that the loader reads."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from orchestrator.axes import BUILT_IN
from orchestrator.matrix import gate_table, github_table
from orchestrator.matrix.axes_table import read_value
from orchestrator.matrix.keys import KEYS, SHAPE_KEYS, owner_of
from orchestrator.model import Key
from orchestrator.support import values
from orchestrator.support.values import Parser, Schema


def matrix_schema() -> Schema:
    suite = {"$ref": "#/definitions/suite"}
    tables = {
        "axes": _axes(),
        "defaults": {
            "description": "Keys that apply to every suite that does not set them itself.",
            "allOf": [suite],
        },
        "suite": {
            "description": "The test suites, by name. Each has a command, and the axes to run it over.",
            "type": "object",
            "minProperties": 1,
            "additionalProperties": suite,
        },
        "gate": {"description": "The rules by which `proofmatrix gate` decides on a release.", **_gate()},
        "github": {
            "description": "Settings of the workflow that `proofmatrix github workflow` writes.",
            **_github(),
        },
    }
    return {
        # This is the newest draft that all the TOML plug-ins of editors can read.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "matrix.toml of proofmatrix",
        **_table_of(tables),
        "required": ["suite"],
        "definitions": {"suite": _suite(), **{name: _property(key) for name, key in KEYS.items()}},
    }


def _axes() -> Schema:
    listed = {"anyOf": [read_value.schema, {"type": "array", "items": read_value.schema, "minItems": 1}]}
    return {
        "description": "The axes that suites can run over, each with the list of its values.",
        "type": "object",
        "properties": {
            name: {"description": f"The values of the built-in {name} axis.", **listed} for name in BUILT_IN
        },
        "additionalProperties": listed,
    }


def _suite() -> Schema:
    settings = {name: {"$ref": f"#/definitions/{name}"} for name in KEYS}
    shape = _properties(SHAPE_KEYS.values())
    shape["when"]["additionalProperties"] = _table_of(settings)
    return _table_of(shape | settings)


def _gate() -> Schema:
    gate = _properties(gate_table.GATE_KEYS)
    waiver = _table_of(_properties(gate_table.WAIVER_KEYS))
    gate["waiver"]["items"] = {**waiver, "required": list(gate_table.REQUIRED)}
    return _table_of(gate)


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
    return _table_of(
        {
            "on": {
                "description": "The events that start the workflow. The default is push and pull_request.",
                **triggers,
            },
            "branches": {
                "description": "The branches on which a push starts the workflow, "
                "where pull requests start it too. The default is main and master.",
                **values.one_or_many(values.text.schema),
            },
            "runs_on": {
                "description": "The labels of the runner, "
                "or a table that maps a selector to the labels for its cells. "
                "The default is ubuntu-latest.",
                **runner,
            },
            "install": {
                "description": "The shell command that installs proofmatrix in each job.",
                **values.text.schema,
            },
            "checkout": {"description": "Inputs for actions/checkout in each job.", **_table_of(checkout)},
            "python": {
                "description": "The Python version that each job sets up, "
                "or false to use the runner's own Python.",
                **python,
            },
            "steps": {
                "description": "Your own steps or shell commands, "
                "which run after the checkout in each job that runs cells.",
                **steps,
            },
            "cache_private": {
                "description": "What the workflow may cache although pull requests from forks can read it: "
                "a private base image, the setup layer, or the keep folders of suites with pass_env.",
                **values.one_or_many({"enum": list(github_table.PRIVATE)}),
            },
        }
    )


def _step() -> Schema:
    scalar = {"type": ["string", "integer", "boolean"]}
    table = {"type": "object", "additionalProperties": scalar}
    keys: dict[str, Schema] = dict.fromkeys(github_table.STEP_KEYS, scalar)
    keys |= dict.fromkeys(github_table.STEP_TEXTS, values.text.schema)
    keys |= dict.fromkeys(github_table.STEP_TABLES, table)
    return {**_table_of(keys), "oneOf": [{"required": ["uses"]}, {"required": ["run"]}]}


def _table_of(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _properties(keys: Iterable[Key]) -> dict[str, dict[str, Any]]:
    return {key.name: _property(key) for key in keys}


def _property(key: Key) -> dict[str, Any]:
    if not isinstance(key.parse, Parser):
        raise TypeError(f"the parser of {key.name} has no schema: decorate it with values.takes")
    owner = (
        f" This key applies only to suites that run over {owner_of(key.name)}." if owner_of(key.name) else ""
    )
    return {"description": key.doc + owner, **key.parse.schema}
