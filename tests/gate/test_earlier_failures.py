"""A second run does not erase a failure, and a record from older rules proves nothing."""

import json
import subprocess
import sys

import pytest


@pytest.fixture
def project(host_project, tmp_path):
    """Its test fails while a file outside the project exists, as a flaky test does for no visible cause."""
    host_project.write("source", "one")
    host_project.mood = tmp_path / "bad mood"
    host_project.suite = f"[suite.s]\npass_env = 'MODE'\nrun = '! test -e \"{host_project.mood}\"'\n"
    host_project.matrix(host_project.suite)
    return host_project


def fail(project, *arguments, **options):
    project.mood.touch()
    project.run(*arguments, expect=1, **options)
    project.mood.unlink()


def blockers(project, *folders, expect=1):
    return json.loads(project.call("gate", "--json", *folders, expect=expect))["blockers"]


def test_a_pass_after_a_failure_blocks_until_an_input_changes(project):
    fail(project)
    project.run()
    project.run()
    assert [blocker["kind"] for blocker in blockers(project)] == ["flaky"]
    assert len(project.record("s")["failures"]) == 1
    project.write("source", "mended")
    project.run()
    assert blockers(project, expect=0) == []
    project.write("source", "one")
    assert "flaky" in project.run()
    assert [blocker["kind"] for blocker in blockers(project)] == ["flaky"]


def test_resume_does_not_skip_a_pass_that_the_gate_blocks(project):
    fail(project)
    project.run()
    assert "running s" in project.run("--resume")
    project.matrix(project.suite + "[gate]\nflaky = 'allow'")
    assert "running s" not in project.run("--resume")


def test_judging_a_run_again_does_not_erase_an_earlier_failure(project):
    project.matrix(project.suite + "min_cases = 2")
    fail(project)
    project.run(expect=1)
    project.matrix(project.suite)
    assert "judged again" in project.run("--resume")
    assert [blocker["kind"] for blocker in blockers(project)] == ["flaky"]


def test_the_blocker_names_the_setting_and_its_remedy_clears_it(project):
    fail(project)
    project.run()
    (blocker,) = blockers(project)
    assert 'flaky = "allow"' in blocker["reason"]
    project.matrix(project.suite + "[gate]\nflaky = 'allow'")
    assert "flaky: s\n" in project.call("gate", expect=0)
    project.matrix(project.suite)
    script = f'proofmatrix() {{ "$0" -m orchestrator "$@"; }}; {blocker["remedy"]}'
    subprocess.run(["sh", "-c", script, sys.executable], cwd=project.root, env=project.env, check=True)
    project.call("gate", expect=0)


def test_a_failure_counts_only_against_a_pass_with_the_same_variables(project):
    fail(project, env={"MODE": "the first mode"})
    project.run(env={"MODE": "the second mode"})
    project.call("gate", expect=0)
    project.run(env={"MODE": "the first mode"})
    project.call("gate", expect=1)


def test_values_count_as_the_same_only_where_they_cannot_be_compared(project, tmp_path):
    fail(project, "--results", tmp_path / "failed", env={"MODE": "the first mode"})
    project.run("--results", tmp_path / "here", env={"MODE": "the second mode"})
    project.call("gate", tmp_path / "failed", tmp_path / "here", expect=0)
    elsewhere = {"MODE": "the first mode", "PROOFMATRIX_CACHE": str(tmp_path / "another machine")}
    project.run("--results", tmp_path / "there", env=elsewhere)
    project.call("gate", tmp_path / "failed", tmp_path / "there", expect=1)


def test_a_failure_outlives_a_run_that_died(project):
    fail(project)
    project.run()
    path = project.results / "cells/s/result.json"
    path.write_text(json.dumps(project.record("s") | {"verdict": "error", "finished": False}))
    project.run()
    assert [blocker["kind"] for blocker in blockers(project)] == ["flaky"]


def test_a_failure_in_another_folder_blocks_too(project, tmp_path):
    fail(project, "--results", tmp_path / "all/attempt-1")
    project.run("--results", tmp_path / "all/attempt-2")
    assert [blocker["kind"] for blocker in blockers(project, tmp_path / "all")] == ["flaky"]
    project.call("gate", tmp_path / "all/attempt-2", expect=0)


def test_the_suites_own_retry_blocks_only_when_asked(project):
    suite = f"[suite.s]\nretries = 1\nrun = '! rm \"{project.mood}\"'\n"
    project.matrix(suite)
    project.mood.touch()
    project.run()
    assert "flaky: s\n" in project.call("gate", expect=0)
    project.matrix(suite + "[gate]\nflaky = 'block'")
    project.call("gate", expect=1)


def test_a_pass_under_older_rules_is_stale_and_resume_runs_it(project):
    project.run()
    record = project.record("s")
    del record["rules"]
    (project.results / "cells/s/result.json").write_text(json.dumps(record))
    assert [blocker["kind"] for blocker in blockers(project)] == ["stale"]
    project.run("--resume")
    project.call("gate", expect=0)


def test_deleting_every_ignored_input_is_a_change_but_a_fresh_clone_is_not(project, tmp_path):
    project.matrix("[suite.s]\ninputs = ['source', '*.bin']\nrun = 'true'")
    project.write(".gitignore", "*.bin")
    model = project.write("model.bin", "weights")
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m1"], ["clone", ".", tmp_path / "clone"]):
        subprocess.run([*git, *arguments], cwd=project.root, check=True, capture_output=True)
    project.run()
    project.call("gate", expect=0)
    model.unlink()
    assert [blocker["kind"] for blocker in blockers(project)] == ["stale"]
    project.call("gate", project.results, cwd=tmp_path / "clone", expect=0)
