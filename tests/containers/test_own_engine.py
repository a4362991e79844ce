"""What would harm other tests on the shared engine: `clean`, and an engine that dies."""

import pytest

from orchestrator.model import Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support import tools
from orchestrator.support.progress import Progress
from tests.containers.own_engine import BASE, engine_with_only_the_base
from tests.support import UserProject, clean_environment, wait_for


@pytest.fixture(scope="module")
def own(engine):
    with engine_with_only_the_base(engine) as started:
        yield started


@pytest.fixture
def project(own, tmp_path):
    env = clean_environment(DOCKER_HOST=own.host, PROOFMATRIX_CACHE=str(tmp_path / "cache"))
    return UserProject(tmp_path / "project", env)


def tags(own):
    return sorted(tag for image in own.client.images.list() for tag in image.tags)


def test_clean_removes_what_is_ours_and_only_that(own, project, tmp_path):
    project.matrix("""
        suite.s = { setup = "touch /made", build = "true", run = "true" }
        suite.slow.run = "sleep 600"
    """)
    project.run("s")
    (ours,) = (tag for tag in tags(own) if tag.startswith("proofmatrix/"))
    theirs = own.client.containers.create(ours, "true")
    theirs.commit("users/derived", "1")
    theirs.remove()
    bystander = own.client.containers.create("users/derived:1", "true")
    (tmp_path / "cache/not-ours").write_text("")

    slow = project.start("run", "slow")
    wait_for(own.client.containers.list)
    assert "while a run uses them" in project.call("clean", expect=0)
    assert ours in tags(own)
    assert own.client.containers.list()
    slow.kill()
    slow.communicate()

    assert f"would remove image {ours}" in project.call("clean", "--dry-run", expect=0)
    assert ours in tags(own)
    project.call("clean", expect=0)
    assert tags(own) == [BASE, "users/derived:1"]
    assert own.client.containers.list(all=True) == [bystander]
    assert [path.name for path in (tmp_path / "cache").rglob("*") if path.is_file()] == ["not-ours"]
    bystander.remove()
    project.run("s")


def test_clean_removes_the_stages_that_built_a_tool(own, project, tmp_path, monkeypatch):
    project.call("clean", expect=0)
    before = len(own.client.images.list(all=True))
    (tmp_path / "t").mkdir()
    (tmp_path / "t/Dockerfile").write_text(
        f"FROM {BASE} AS a\nRUN touch /f\nFROM scratch\nCOPY --from=a /f /f\n"
    )
    monkeypatch.setattr(tools, "tools_folder", lambda: tmp_path)
    monkeypatch.setenv("DOCKER_HOST", own.host)
    open_runtime("docker").build_tool(Tool(name="t"), None, Progress())
    assert len(own.client.images.list(all=True)) > before + 2
    project.call("clean", expect=0)
    assert len(own.client.images.list(all=True)) == before


def test_an_engine_that_dies_is_named_and_its_container_goes_later(own, project):
    project.matrix("suite.s = { run = 'sleep $NAP', pass_env = 'NAP' }")
    process = project.start("run", env={"NAP": "600"})
    wait_for(own.client.containers.list)
    own.stop()
    output, _ = process.communicate()
    own.start()
    assert process.returncode == 3, output
    verdict, reason = project.verdict("s")
    assert verdict == "error"
    assert "the container engine stopped answering" in reason
    project.run("--resume", env={"NAP": "0"})
    assert not own.client.containers.list(all=True)
