"""Tools are compiled once, and reach other machines through a real registry or through files."""

import io
import uuid

import pytest

from orchestrator.errors import BrokenError
from orchestrator.matrix import load_matrix
from orchestrator.model import Tool
from orchestrator.running.images import planned_images, shareable_tools
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.docker import maker
from orchestrator.support import tools
from orchestrator.terminal.plain import PlainProgress
from tests.containers.loopback_registry import loopback_registry
from tests.containers.own_engine import BASE, engine_with_only_the_base
from tests.support import REPOSITORY

MATRIX = """
    axes.tosa = ["1.0+INT"]
    suite.models = { over = "tosa", models = "*.mlir" }
    suite.plain.run = "true"
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with loopback_registry(tmp_path_factory.mktemp("registry")) as address:
        yield {"PROOFMATRIX_TOOLS": f"{address}/team/"}


@pytest.fixture(scope="module")
def second_engine(engine):
    with engine_with_only_the_base(engine) as started:
        yield started


@pytest.fixture
def bare(second_engine):
    for image in second_engine.client.images.list("proofmatrix/*"):
        second_engine.client.images.remove(image.tags[0], force=True)
    return {"DOCKER_HOST": second_engine.host}


@pytest.fixture
def project(docker_project):
    docker_project.matrix(MATRIX)
    docker_project.write("int8.mlir", (REPOSITORY / "examples/tosa/int8.mlir").read_text())
    return docker_project


@pytest.fixture
def small_tool(bare, tmp_path, monkeypatch):
    """Build a tool whose only step is a command on the bare engine, and return what the user was told."""
    monkeypatch.setattr(tools, "tools_folder", lambda: tmp_path)
    monkeypatch.setenv("DOCKER_HOST", bare["DOCKER_HOST"])

    def build(command):
        (tmp_path / "small").mkdir()
        (tmp_path / "small/Dockerfile").write_text(f"FROM {BASE}\nRUN {command} # {uuid.uuid4()}\n")
        open_runtime("docker").build_tool(Tool(name="small"), None, PlainProgress(shown := io.StringIO(), 0))
        return shown.getvalue()

    return build


def test_a_pushed_tool_is_pulled_and_not_compiled(project, registry, bare, second_engine):
    assert f"pushed {registry['PROOFMATRIX_TOOLS']}tool-tosa:" in project.call(
        "tools", "push", env=registry, expect=0
    )
    output = project.run("models", env=registry | bare)
    assert "pulling the tosa tool" in output
    assert "building the tosa tool" not in output
    assert [tag for image in second_engine.client.images.list() for tag in image.tags if "team" in tag] == []


def test_a_saved_tool_is_loaded_and_not_compiled(project, bare, tmp_path):
    project.call("tools", "save", "--folder", tmp_path / "saved", expect=0)
    project.call("tools", "load", "--folder", tmp_path / "saved", env=bare, cwd=tmp_path, expect=0)
    assert "building" not in project.call("tools", "build", env=bare, expect=0)
    (saved,) = (tmp_path / "saved").iterdir()
    saved.write_bytes(b"cut short")
    assert f"refused {saved}" in project.call("tools", "load", "--folder", saved.parent, env=bare, expect=3)


def test_a_tool_that_the_registry_lacks_is_compiled(small_tool, registry, monkeypatch):
    monkeypatch.setenv("PROOFMATRIX_TOOLS", registry["PROOFMATRIX_TOOLS"])
    shown = small_tool("true")
    assert "the tool is compiled here instead" in shown
    assert "building the small tool took" in shown


def test_a_long_compile_shows_its_step_and_output(small_tool, monkeypatch):
    monkeypatch.setattr(maker, "_SECONDS_BETWEEN_NOTES", 0.1)
    assert "still building the small tool, step 2 of 3: [7/9] a.o" in small_tool("echo '[7/9] a.o'; sleep 1")


def test_a_failed_compile_gives_the_cause_and_the_output(small_tool):
    with pytest.raises(BrokenError, match=r"building the small tool failed: .*code: 7") as failure:
        small_tool("echo no luck; exit 7")
    assert b"no luck" in failure.value.output


def test_only_the_selected_cells_tools_are_built(project, bare):
    assert "need no tool" in project.call("tools", "build", "plain", env=bare, expect=0)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["push"], "set PROOFMATRIX_TOOLS"), (["save"], "--folder"), (["load", "--folder=."], "no saved tools")],
)
def test_a_wrong_call_says_what_it_lacks(project, arguments, words):
    assert words in project.call("tools", *arguments, expect=2)


def test_the_workflow_publishes_every_tool_that_is_ours_to_publish(monkeypatch):
    monkeypatch.delenv("SDE_PATH", raising=False)
    images = planned_images(load_matrix(REPOSITORY / ".github/tools.toml").cells, open_runtime("docker"))
    ours = {path.parent.name for path in tools.tools_folder().glob("*/Dockerfile")} - {"sde"}
    assert {tool.name for tool, _ in shareable_tools(images)} == ours
