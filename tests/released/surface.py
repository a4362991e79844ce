"""Describe the public surface of whichever proofmatrix Python imports, using only its command line.

surface.json is this script's output for the first release, and results/ is that release's run of project/.
Neither is ever written again.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent


def copy_project(folder):
    project = shutil.copytree(HERE / "project", folder / "project")
    shutil.copytree(HERE / "results", project / "matrix-results")
    return project


def answer(project, *arguments, module="orchestrator"):
    done = subprocess.run([sys.executable, "-m", module, *arguments], cwd=project, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return json.loads(done.stdout)


def key_paths(value, path=""):
    """Return the path to each plain value in some JSON, with its type."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in key_paths(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    return {f"{path}: {type(value).__name__}"}


def schema_keys(schema):
    """Return the keys of matrix.toml, wherever the schema puts them."""
    if isinstance(schema, list):
        return set().union(*map(schema_keys, schema))
    if not isinstance(schema, dict):
        return set()
    return set(schema.get("properties", ())) | schema_keys(list(schema.values()))


def sessions(project):
    listed = answer(project, "--list", "--json", module="nox")
    return {" ".join([session["session"], *session["tags"]]) for session in listed}


def scan_of_a_binary(project):
    command = ["gcc", "-O2", "-o", project.parent / "sum", project / "sum.c"]
    subprocess.run(command, check=True)
    return key_paths(answer(project, "scan", "--json", "../sum"))


QUESTIONS = {
    "sessions": sessions,
    "cells": lambda project: {json.dumps(cell) for cell in answer(project, "list", "--json")},
    "schema": lambda project: schema_keys(answer(project, "schema")),
    "gate": lambda project: key_paths(answer(project, "gate", "--json")),
    "github matrix": lambda project: key_paths(answer(project, "github", "matrix")),
    "scan of a binary": scan_of_a_binary,
    "scan of a model": lambda project: key_paths(answer(project, "scan", "--json", "int8.mlir")),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = copy_project(Path(scratch))
        print(json.dumps({name: sorted(ask(copy)) for name, ask in QUESTIONS.items()}, indent=1))
