"""A new environment, far from the checkout, in the hands of a user who is not root."""

import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import orchestrator
from tests.containers.three_axes import TIER, TOSA, WAVE, compile_kernel, write_cells
from tests.installed.ordinary_user import ordinary_user, source_files
from tests.support import NOXFILE, REPOSITORY, UserProject

GIT = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "protocol.file.allow=always"]
HAS_IMAGES = """
import pathlib
from orchestrator.matrix import load_matrix
from orchestrator.running.planning import plan_cell
from orchestrator.runtimes import open_runtime

runtime = open_runtime("docker")
for cell in load_matrix(pathlib.Path("matrix.toml").absolute()).cells:
    assert runtime.find_image(plan_cell(cell, runtime).image), f"{cell.id} would be rebuilt"
"""


def git(folder, *args):
    subprocess.run([*GIT, *args], cwd=folder, check=True)


def commit_all(folder):
    for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        git(folder, *args)


@pytest.fixture(scope="module")
def user(engine):
    with ordinary_user(engine) as user:
        yield user


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    copy = tmp_path_factory.mktemp("origin")
    for name in source_files():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, copy / name)
    commit_all(copy)
    return f"git+{copy.as_uri()}"


@pytest.fixture(scope="module", params=["wheel", "git_url"])
def programs(request, user):
    """The `bin` of a new environment, with only what the package asks for."""
    environment = user.home / f"from {request.param}"
    user.call(user.python(), "-m", "venv", "--without-pip", environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    subprocess.run(
        [*pip, "install", "-q", "--no-compile", request.getfixturevalue(request.param)], check=True
    )
    user.give(environment)
    return environment / "bin"


@pytest.fixture(scope="module")
def from_checkout(shared_docker_project, engine, bochs_image):
    """The project, run by the checkout's code. Its models are a repository of their own."""
    project = shared_docker_project
    write_cells(project, compile_kernel(engine, bochs_image))
    project.write("noxfile.py", NOXFILE)
    project.write(".gitignore", "matrix-results/\n")
    models = (project.root / "models").rename(project.root.with_name("models"))
    commit_all(models)
    git(project.root, "init", "-q")
    git(project.root, "submodule", "-q", "add", models, "models")
    commit_all(project.root)
    project.run()
    return project


@pytest.fixture
def worktree(from_checkout, user, programs):
    clone = Path(tempfile.mkdtemp(prefix="a clone ", dir=user.home))
    project = UserProject(clone.with_name(f"{clone.name} worktree"), user.env)
    git(user.home, "clone", "-q", from_checkout.root, clone)
    git(clone, "worktree", "add", "-q", "--detach", project.root)
    git(project.root, "submodule", "-q", "update", "--init")
    (project.root / "a subfolder").mkdir()
    user.give(user.home)
    return project


def test_each_axis_runs_on_the_images_that_the_checkout_made(user, programs, worktree, from_checkout):
    user.call(programs / "python", "-c", HAS_IMAGES, cwd=worktree.root)
    user.call(programs / "proofmatrix", "run", cwd=worktree.root / "a subfolder")
    for slug in (TIER, WAVE, TOSA):
        record, expected = worktree.record(slug), from_checkout.record(slug)
        assert record["verdict"] == "passed"
        assert record["facts"]["image_id"] == expected["facts"]["image_id"]
        assert record["fingerprint"] == expected["fingerprint"]
    assert "kernel(spr)" in (worktree.results / "report.html").read_text()
    user.call(programs / "nox", "-s", "gate", cwd=worktree.root)


def test_it_is_the_installed_copy_and_knows_its_version(user, programs):
    where = user.call(
        programs / "python", "-c", "from orchestrator.support.tools import *; print(tools_folder())"
    )
    assert where.startswith(str(programs.parent.resolve()))
    assert orchestrator.__version__ in user.call(programs / "proofmatrix", "--version")


def test_a_socket_that_is_closed_to_the_user_is_named(user, programs, worktree):
    closed = worktree.root / "s"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(closed))
        closed.chmod(0)
        options = {"cwd": worktree.root, "DOCKER_HOST": f"unix://{closed}"}
        output = user.call(programs / "proofmatrix", "run", "models", expect=3, **options)
    assert "hint: join the group that owns the socket" in output
