"""Propose a suite for a project that is tested with pytest."""

from __future__ import annotations

import shlex
from typing import Any

from orchestrator.axes.starting import Suite
from orchestrator.commands.init.sources import Sources, table_in

_VENV = "matrix-venv"
_PYTEST = '-m pytest --junitxml=report.xml "$@"'
_TEST_EXTRAS = ("test", "tests", "testing")
_REQUIREMENTS = (
    "requirements.txt",
    "requirements-test.txt",
    "test-requirements.txt",
    "tests/requirements.txt",
)


def propose(sources: Sources) -> Suite | None:
    is_configured = "[tool.pytest" in sources.text("pyproject.toml")
    if not is_configured and not sources.named("test_*.py", "*_test.py", "pytest.ini"):
        return None
    if not (wanted := _to_install(sources)):
        keys = {"apt": ["python3-pytest"], "run": f"python3 {_PYTEST}", "junit": "report.xml"}
        return Suite(name="pytest", found="pytest", keys=keys)
    keys = {
        "apt": [*["g++", "python3-dev"] * sources.has_native_code, "python3-venv"],
        "build": f"python3 -m venv {_VENV}\n{_VENV}/bin/python -m pip install pytest {shlex.join(wanted)}",
        "run": f"{_VENV}/bin/python {_PYTEST}",
        "junit": "report.xml",
    }
    return Suite(name="pytest", found="pytest, and packages for pip", keys=keys)


def _to_install(sources: Sources) -> list[str]:
    """Return the arguments for `pip install`."""
    wanted = [word for name in sources.at_top(*_REQUIREMENTS) for word in ("-r", name)]
    pyproject = sources.toml("pyproject.toml")
    if pyproject is None:
        # The file is not valid. It is given to pip, which will name the fault.
        pyproject = {"project": {}}
    if sources.at_top("setup.py") or pyproject.keys() & {"project", "build-system"}:
        extras = ",".join(_for_tests(table_in(table_in(pyproject, "project"), "optional-dependencies")))
        # The install is editable, since pytest imports the sources, and they need the compiled modules.
        wanted += ["-e", f".[{extras}]" if extras else "."]
    groups = table_in(pyproject, "dependency-groups")
    listed = (groups[name] for name in _for_tests(groups) if isinstance(groups[name], list))
    return wanted + [item for group in listed for item in group if isinstance(item, str)]


def _for_tests(groups: dict[str, Any]) -> list[str]:
    return [name for name in _TEST_EXTRAS if name in groups] or ["dev"] * ("dev" in groups)
