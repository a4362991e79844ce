"""Forks can read GitHub's cache, so it gets nothing that may be private unless the user asks."""

import uuid

import pytest
import yaml

from orchestrator.errors import UsageError
from orchestrator.matrix import load_matrix
from orchestrator.remote.github.workflow import Workflow

GITHUB = '[github]\ninstall = "pip install ."\n'


@pytest.fixture
def private_base(engine):
    name = f"registry.invalid/debian:{uuid.uuid4().hex}"
    engine.images.get("debian:trixie-slim").tag(name)
    yield name
    engine.images.remove(name)


@pytest.mark.parametrize(
    ("is_private", "asked", "lacks"),
    [(False, [], "setup"), (False, ["setup"], ""), (True, ["setup"], "base"), (True, ["base", "setup"], "")],
)
def test_an_image_is_cached_only_if_all_its_private_parts_are_asked_for(
    docker_project, private_base, tmp_path, is_private, asked, lacks
):
    image = private_base if is_private else "debian:trixie-slim"
    docker_project.matrix(
        f'[suite.s]\nimage = "{image}"\nsetup = "echo key >/key"\nrun = "true"\n'
        f"{GITHUB}cache_private = {asked}"
    )
    folder = tmp_path / "images"
    folder.mkdir()
    # An earlier run's cache may bring back what must no longer be saved.
    (folder / "proofmatrix-setup-earlier.tar").write_bytes(b"private")
    docker_project.call("github", "images", "--folder", folder, expect=0)
    assert len(list(folder.iterdir())) == (0 if lacks else 1)
    output = docker_project.call("github", "cache-key", expect=0)
    assert (f"add '{lacks}' to cache_private" in output) == bool(lacks)


@pytest.mark.parametrize(("asked", "cached"), [([], {"open"}), (["keep"], {"open", "hunter2"})])
def test_the_kept_folder_of_a_build_with_a_secret_is_cached_only_if_asked_for(
    host_project, tmp_path, asked, cached
):
    path = host_project.matrix(
        "[defaults]\nkeep = 'c'\nbuild = 'mkdir -p c; touch c/${TOKEN:-open}'\nrun = 'true'\n"
        f"[suite.open]\n[suite.secret]\npass_env = 'TOKEN'\n{GITHUB}cache_private = {asked}"
    )
    home = tmp_path / "home"
    host_project.run(env={"TOKEN": "hunter2", "PROOFMATRIX_CACHE": str(home / ".cache/proofmatrix")})
    steps = yaml.safe_load(Workflow(load_matrix(path), "").text())["jobs"]["cells"]["steps"]
    pattern = [step["with"]["path"] for step in steps if "cache/save" in step.get("uses", "")][-1]
    saved = b"".join(file.read_bytes() for file in home.glob(f"{pattern.removeprefix('~/')}/*"))
    assert {name for name in ("open", "hunter2") if f"c/{name}".encode() in saved} == cached


def test_a_misspelt_entry_is_refused(tmp_path):
    text = f'[suite.s]\nrun = "true"\n{GITHUB}cache_private = ["set-up"]'
    with pytest.raises(UsageError, match=r"matrix\.toml:5: github\.cache_private(.|\n)*did you mean setup"):
        load_matrix(tmp_path / "matrix.toml", text)
