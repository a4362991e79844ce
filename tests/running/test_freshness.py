"""A pass vouches only for what it ran on."""

import os
import subprocess
import time
import uuid

import pytest

from orchestrator.inputs.project import Project

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


def git(folder, *arguments):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", "-C", folder, *settings, *arguments], check=True, capture_output=True)


def test_a_run_without_a_submodule_is_unproven_and_a_gate_may_lack_it(host_project, tmp_path):
    root = host_project.root
    git(tmp_path, "init", "sub")
    (tmp_path / "sub/t.sh").write_text("true")
    git(tmp_path / "sub", "add", ".")
    git(tmp_path / "sub", "commit", "-m1")
    host_project.matrix("defaults.run = 'true'\n[suite.all]\n[suite.without]\ninputs = ['!sub']")
    git(root, "init")
    git(root, "submodule", "add", tmp_path / "sub", "sub")
    git(root, "commit", "-m1")
    host_project.run()
    git(root, "submodule", "deinit", "sub")
    host_project.call("gate", expect=0)
    assert "hint: run `git submodule update --init --recursive`" in host_project.run(expect=1)
    assert [host_project.verdict(slug)[0] for slug in ("all", "without")] == ["unproven", "passed"]


def test_a_run_on_a_pointer_of_lfs_is_unproven(host_project):
    git(host_project.root, "init")
    host_project.write(".gitattributes", "*.bin filter=lfs")
    host_project.write("model.bin", POINTER)
    host_project.write("sample-pointer.txt", POINTER)
    host_project.matrix("defaults.run = 'true'\n[suite.all]\n[suite.without]\ninputs = ['!*.bin']")
    host_project.run(expect=1)
    assert host_project.verdict("all")[1].startswith("nothing failed, but model.bin is only a Git LFS")
    assert host_project.verdict("without") == ("passed", "")


@pytest.mark.parametrize("times", [None, (1e9, 1e9)], ids=["plain", "back-dated"])
def test_an_edit_in_the_second_of_git_add_is_seen(tmp_path, times):
    def write(text):
        (tmp_path / "a").write_text(text)
        os.utime(tmp_path / "a", times)

    def digest():
        return Project(tmp_path, tmp_path / "matrix.toml", tmp_path / "results").inputs(None).digest

    git(tmp_path, "init")
    time.sleep(1.02 - time.time() % 1)
    write("good")
    git(tmp_path, "add", ".")
    before = digest()
    write("evil")
    assert digest() != before
    time.sleep(1)
    git(tmp_path, "status")
    assert digest() != before


def test_resume_reruns_a_cell_whose_passed_values_changed(host_project, tmp_path):
    host_project.matrix("[suite.s]\npass_env = 'MODE'\nrun = 'test \"$MODE\" = quick'")
    assert "the value of MODE is too short to mask" in host_project.run(env={"MODE": "quick"})
    seal = host_project.record("s")["facts"]["passed_env_seal"]
    assert "running" not in host_project.run("--resume", env={"MODE": "quick"})
    # Without this machine's key, the same value gives another seal, so guesses cannot be tested against it.
    host_project.run("--resume", env={"MODE": "quick", "PROOFMATRIX_CACHE": str(tmp_path / "elsewhere")})
    assert host_project.record("s")["facts"]["passed_env_seal"] != seal
    for other in ({"MODE": "full"}, {}):
        host_project.run(env={"MODE": "quick"})
        host_project.run("--resume", env=other, expect=1)


def test_resume_reruns_a_cell_whose_image_changed(docker_project, engine):
    name = f"proofmatrix-test-{uuid.uuid4().hex}"
    engine.images.get("debian:trixie-slim").tag(name)
    container = engine.containers.create("debian:trixie-slim", "true")
    try:
        docker_project.matrix(f"[suite.s]\nimage = '{name}'\nrun = 'test -z \"$BROKEN\"'")
        docker_project.run()
        assert "running" not in docker_project.run("--resume")
        container.commit(name, changes="ENV BROKEN=1")
        docker_project.run("--resume", expect=1)
    finally:
        container.remove()
        engine.images.remove(name)


def test_the_path_of_a_host_build_gives_no_way_to_guess_a_passed_value(host_project, tmp_path):
    host_project.matrix('suite.s = { build = "pwd >where", run = "cat where", pass_env = "PIN" }')
    keys = set()
    for cache in ("one", "another"):
        host_project.run(env={"PIN": "123456", "PROOFMATRIX_CACHE": str(tmp_path / cache)})
        keys.add(host_project.log("s").partition(f"/{cache}/")[2])
    assert len(keys) == 2
