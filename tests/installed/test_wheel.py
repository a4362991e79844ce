"""What the wheel holds, and what it asks for."""

import ast
import email
import sys
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.installed.ordinary_user import source_files


@pytest.fixture(scope="module")
def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        yield archive


def imported_by(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_it_requires_exactly_what_it_imports(contents):
    sources = (contents.read(name) for name in contents.namelist() if name.endswith(".py"))
    modules = {module for source in sources for module in imported_by(source)}
    providers = metadata.packages_distributions()
    imported = {
        canonicalize_name(providers.get(module, [module])[0])
        for module in modules - sys.stdlib_module_names - {"orchestrator"}
    }
    (about,) = (name for name in contents.namelist() if name.endswith(".dist-info/METADATA"))
    requirements = map(Requirement, email.message_from_bytes(contents.read(about)).get_all("Requires-Dist"))
    required = {canonicalize_name(r.name) for r in requirements if "extra" not in str(r.marker)}
    assert required == imported


def test_it_holds_the_package_its_types_and_its_tools_and_nothing_else(contents):
    shipped = {name for name in contents.namelist() if ".dist-info/" not in name}
    assert "orchestrator/py.typed" in shipped
    tools = {f"orchestrator/{name}" for name in source_files("containers")}
    assert shipped == {*source_files("orchestrator"), *tools}
