"""The job matrix and the workflow file, as text."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from orchestrator.errors import UsageError
from orchestrator.gate.decision import Blocker
from orchestrator.matrix import load_matrix
from orchestrator.remote.github.actions import error_lines
from orchestrator.remote.github.jobs import job_matrix, plan_jobs
from orchestrator.remote.github.workflow import Workflow
from orchestrator.reports.faults import Fault
from orchestrator.support.text import inert
from tests.remote.actions_runner import commands_in
from tests.support import REPOSITORY

AWKWARD = ["1.10", "gfx90a:xnack+", "a b", "${{ x }}", "##[error]x", "😀"]
SMALL = '[suite.s]\nrun = "true"\n[github]\n'
THOUSAND = f"""
[axes]
a = {json.dumps([*AWKWARD, "no", "x" * 200, "it's", 'q"'], ensure_ascii=False)}
b = {list(range(100))}
[suite.s]
over = ["a", "b"]
build = "make"
run = "true"
[github]
on = "workflow_call"
install = "pip install ."
checkout = {{ lfs = true, submodules = true, token = "${{{{ secrets.READER }}}}" }}
python = "3.12"
runs_on = {{ "*" = "ubuntu-24.04", "a=a b" = ["self-hosted", "gpu"] }}
steps = [
  "echo 'a: b' # c\\necho 😀",
  {{ uses = "actions/setup-go@{"a" * 40}", with = {{ go-version = "1.10", cache = false }} }},
  {{ run = "true", env = {{ NO = 1 }} }},
]
"""


def jobs_of(text, least=1):
    matrix = load_matrix(Path("/nowhere/matrix.toml"), text)
    return plan_jobs(matrix, matrix.cells, least)


@pytest.fixture(scope="session")
def actionlint(tmp_path_factory):
    """With shellcheck, which it runs on every script."""
    if found := shutil.which("actionlint"):
        return Path(found)
    if not shutil.which("micromamba"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("install actionlint or micromamba")
    prefix = tmp_path_factory.mktemp("tools") / "actionlint"
    command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "actionlint", "shellcheck"]
    subprocess.run(command, check=True)
    return prefix / "bin" / "actionlint"


def test_the_linters_accept_our_workflow_and_one_of_1000_awkward_cells(tmp_path, actionlint):
    (tmp_path / "matrix.toml").write_text(THOUSAND)
    matrix = load_matrix(tmp_path / "matrix.toml")
    workflow = Workflow(matrix, "--per-cell")
    workflow.write()
    # The linters cannot see into fromJSON, so they also get the jobs written out.
    unfolded = yaml.safe_load(workflow.text().replace("\non:", '\n"on":'))
    jobs = job_matrix(plan_jobs(matrix, [cell for cell in matrix.cells if "$" not in cell.id], 256))
    unfolded["jobs"]["cells"]["strategy"]["matrix"] = json.loads(json.dumps(jobs))
    spelt_out = workflow.path.with_name("unfolded.yml")
    spelt_out.write_text(yaml.safe_dump(unfolded, width=1000))
    (tmp_path / "labels.yml").write_text("self-hosted-runner: {labels: [gpu]}")
    files = [workflow.path, spelt_out, *(REPOSITORY / ".github/workflows").iterdir()]
    ours = Path(sys.executable).parent
    for command in (
        [
            actionlint,
            "-config-file",
            tmp_path / "labels.yml",
            "-shellcheck",
            actionlint.with_name("shellcheck"),
        ],
        [ours / "zizmor", "--offline", "--strict-collection"],
        [ours / "check-jsonschema", "--builtin-schema", "github-workflows"],
    ):
        done = subprocess.run([*command, *files], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_no_value_reaches_the_file_and_steps_reach_it_unchanged():
    matrix = load_matrix(Path("/nowhere/matrix.toml"), THOUSAND)
    text = Workflow(matrix, "").text()
    jobs = yaml.safe_load(text)["jobs"]
    assert not [value for value in AWKWARD[1:-1] if value in text]
    assert not [step for job in jobs.values() for step in job["steps"] if "${{" in step.get("run", "")]
    assert jobs["cells"]["steps"][1:4] == list(matrix.github.steps)
    assert jobs["cells"]["strategy"]["fail-fast"] is False
    assert jobs["gate"]["runs-on"] == ["ubuntu-24.04"]


def test_every_job_checks_out_and_gets_its_python_as_the_table_says():
    def inputs(text, action):
        jobs = yaml.safe_load(Workflow(load_matrix(Path("/nowhere/matrix.toml"), text), "").text())["jobs"]
        return [s["with"] for job in jobs.values() for s in job["steps"] if action in s.get("uses", "")]

    wanted = {"lfs": True, "submodules": True, "token": "${{ secrets.READER }}", "persist-credentials": False}
    assert inputs(THOUSAND, "checkout") == [wanted] * 4
    assert inputs(THOUSAND, "setup-python") == [{"python-version": "3.12"}] * 4
    assert inputs(SMALL + 'install = "true"\npython = false', "setup-python") == []


def test_leftovers_are_not_ignored_in_a_users_own_clone(host_project):
    host_project.matrix(SMALL)
    said = host_project.call("github", "ignore-leftovers", expect=2, env={"GITHUB_ACTIONS": ""})
    assert "only in a job of GitHub Actions" in said


def test_1000_builds_fit_the_limits_and_keep_their_runners(host_project):
    host_project.matrix(THOUSAND)
    printed = host_project.call("github", "matrix", "--per-cell", expect=0)
    include = json.loads(printed)["include"]
    assert len(include) == 256 and sum(job["cells"] for job in include) == 1000
    assert len(printed.encode("utf-16")) < 200_000 and not commands_in(printed)
    assert sum(job["cells"] for job in include if job["runs_on"] == ["self-hosted", "gpu"]) == 100
    assert len({cell.id for job in jobs_of(THOUSAND) for cell in job.cells}) == 1000


def test_a_job_has_one_image_build_and_runner():
    text = """
        [axes]
        tier = ["hsw", "spr"]
        wave = [8, 32]
        cc = ["gcc", "clang"]
        [defaults]
        run = "true"
        witness = []
        [suite.cpu]
        over = ["tier", "cc"]
        build = "make"
        [suite.gpu]
        over = ["wave", "cc"]
        build = "make"
        [suite.other]
        image = "alpine"
        [github]
        runs_on."wave=32,cc=gcc" = "big-gpu"
    """
    assert [(job.name, len(job.cells), *job.runs_on) for job in jobs_of(text)] == [
        ("cpu(*, gcc), gpu(8, gcc)", 3, "ubuntu-latest"),
        ("cpu(*, clang), gpu(*, clang)", 4, "ubuntu-latest"),
        ("gpu(32, gcc)", 1, "big-gpu"),
        ("other", 1, "ubuntu-latest"),
    ]
    of_tools = job_matrix(jobs_of(text), for_tools=True)["include"]
    assert [(job["job"], *job["runs_on"]) for job in of_tools] == [(1, "ubuntu-latest"), (3, "big-gpu")]
    assert [len(job.cells) for job in jobs_of(text, 5)] == [3, 2, 2, 1, 1]
    assert [len(job.cells) for job in jobs_of(text, 999)] == [1] * 9


def test_a_push_runs_once_and_every_job_and_artifact_has_a_limit():
    text = SMALL + 'install = "true"\nbranches = "trunk"'
    workflow = yaml.safe_load(Workflow(load_matrix(Path("/nowhere/matrix.toml"), text), "").text())
    # YAML 1.1 reads the key `on` as true.
    assert workflow[True] == {"push": {"branches": ["trunk"], "tags": ["**"]}, "pull_request": None}
    assert workflow["concurrency"]["cancel-in-progress"] and "github.ref" in workflow["concurrency"]["group"]
    assert all(job["timeout-minutes"] for job in workflow["jobs"].values())
    steps = [step for job in workflow["jobs"].values() for step in job["steps"]]
    assert [step["with"]["retention-days"] for step in steps if "upload" in step.get("uses", "")] == [7, 30]
    assert [job.minutes for job in jobs_of('suite.s = { run = ":", timeout = "10m", retries = 1 }')] == [90]


def test_our_own_workflow_is_up_to_date(host_project):
    host_project.call("github", "workflow", "--check", cwd=REPOSITORY, expect=0)


def test_check_fails_for_a_missing_or_outdated_file(host_project):
    host_project.matrix(SMALL)
    assert "install = " in host_project.call("github", "workflow", expect=2)
    host_project.matrix(SMALL + 'install = "pip install ."')
    assert "is missing" in host_project.call("github", "workflow", "--check", expect=1)
    host_project.call("github", "workflow", expect=0)
    host_project.matrix(SMALL + 'install = "pip install ."\non = "push"')
    assert '+on: ["push"]' in host_project.call("github", "workflow", "--check", expect=1)
    assert "does not take a selector" in host_project.call("github", "workflow", "s", expect=2)


def test_a_file_of_the_users_is_not_overwritten(host_project):
    theirs = host_project.write(".github/workflows/proofmatrix.yml", "name: mine\n")
    with pytest.raises(UsageError, match="not written by proofmatrix"):
        Workflow(load_matrix(host_project.matrix(SMALL + 'install = "true"')), "").write()
    assert theirs.read_text() == "name: mine\n"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('on = "pul_request"', "did you mean pull_request"),
        ('on = "schedule"', "workflow_call"),
        ('on.push.branches = ["main"]', "workflow_call"),
        ("branches = []", "one or more"),
        ("on = []", "one or more"),
        ('runs-on = "x"', "did you mean runs_on"),
        ("runs_on = []", "needs a label"),
        ('runs_on = "${{ vars.X }}"', "not a runner label"),
        ('runs_on.t = "x"', "no suite is named"),
        ('install = "git+https://example.org/p"', "pip install"),
        ('steps = [{ name = "x" }]', "either uses or run"),
        ('steps = [{ uses = "x", with = { v = 1.10 } }]', "in quotes"),
        ("python = 3.12", "in quotes"),
        ('python = "3.9"', "3.11 or newer"),
        ('checkout.token = "ghp_1"', "secrets.NAME"),
        ('checkout.submodules = "all"', "recursive"),
        ("checkout.lsf = true", "did you mean lfs"),
        ("steps = [3]", "expected a table"),
    ],
)
def test_a_wrong_table_gives_its_line_and_a_hint(line, said):
    with pytest.raises(UsageError, match=rf"(?s)matrix.toml:4: github.*{said}"):
        jobs_of(SMALL + line)


def test_an_annotation_is_one_command_whatever_it_quotes():
    blocker = Blocker(subject="s(a::b, 5%)", kind="failed", reason="x\n::add-mask::y\r##[z]", remedy="rerun")
    assert list(error_lines([blocker])) == [
        r"::error title=s(a%3A%3Ab%2C 5%25)%3A failed::x%0A:\u003aadd-mask::y\x0d##\u005bz]%0Ato clear: rerun"
    ]
    *shown, last = error_lines([blocker] * 30)
    assert len(shown) == 9 and "21 more" in last


def test_many_dead_kernels_do_not_hide_the_failure_behind_them():
    failure = Blocker(subject="s(hsw)", kind="failed", reason="crashed", remedy="proofmatrix run s")
    dead = [Fault(title="s: uncovered", reason="k", path="k.c", line=line) for line in range(1, 30)]
    first, second, *_ = error_lines([failure], dead)
    assert "file=k.c,line=1," in first
    assert second.endswith("failed::crashed%0Ato clear: fix the cause, and then run proofmatrix run s")


def test_inert_json_keeps_its_meaning():
    text = inert(json.dumps(AWKWARD, indent=2))
    assert json.loads(text) == AWKWARD and not commands_in(text)
