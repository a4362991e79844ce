"""The generated workflow, executed."""

import json
import shutil
import sys
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.inputs.project import Project
from orchestrator.matrix import load_matrix
from orchestrator.model import Tool
from orchestrator.remote.github import image_cache
from orchestrator.running import images
from orchestrator.support import tools
from orchestrator.support.progress import Progress
from tests.remote.actions_runner import Runner, commands_in, commit_all, git
from tests.support import UserProject, clean_environment

pytestmark = pytest.mark.slow

INSTALL = f"""install = 'echo "{Path(sys.executable).parent}" >>"$GITHUB_PATH"'"""
FILE = "sub $(dir)/matrix.toml"
MATRIX = f"""
[axes]
value = ["1.10", "gfx90a:xnack+", "a b", "${{{{ x }}}}", "##[error]value"]

[suite.good]
over = "value"
build = "greet >built && cat vendor/file >>built"
build_per = []
run = 'grep -q vendored built && printf %s "$MATRIX_VALUE" >"kept:$MATRIX_VALUE"'
artifacts = "kept*"

[suite.loud]
run = "sh loud.sh"
junit = "report.xml"

[github]
{INSTALL}
steps = [
  'ln -s /bin/date "$RUNNER_TEMP/greet" && echo "$RUNNER_TEMP" >>"$GITHUB_PATH"',
  'cd sub* && mkdir .output && touch .output/kit "[left] over* " vendor/new && git init -q clone',
]
"""
LOUD = r"""
printf '::error::one\n  ::stop-commands::x\nmid ##[error]two\r::warning::three \033[31m \377\n'
echo '<testsuite><testcase name="&#10;::error::name ##[group]"><failure message="&#10;::notice::m"/>
</testcase></testsuite>' >report.xml
exit 1
"""
WAIVER = '[[gate.waiver]]\ncells = "loud"\nreason = "known ##[error]"\nuntil = 2999-01-01\n'


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A repository with a submodule and its matrix in a folder, after the jobs of its cells have run."""
    top = tmp_path_factory.mktemp("workflow")
    env = clean_environment(PROOFMATRIX_RUNTIME="host")
    vendor, project = UserProject(top / "vendor", env), UserProject(top / "origin", env)
    vendor.write("file", "vendored\n")
    commit_all(vendor.root)
    project.write(FILE, MATRIX + WAIVER)
    project.write("sub $(dir)/loud.sh", LOUD)
    git(project.root, "init", "-q")
    git(project.root, "submodule", "add", vendor.root, "sub $(dir)/vendor")
    project.call("github", "workflow", "-f", FILE, "--shards", 3, expect=0)
    commit_all(project.root)
    runner = Runner(project.root, top / "runner", env, "proofmatrix-sub-dir")
    return runner, runner.cells()


@pytest.fixture
def runner(first_run, tmp_path):
    """For one test, which may change the repository and the artifacts."""
    first, _ = first_run
    shutil.copytree(first.repository, tmp_path / "origin")
    runner = Runner(tmp_path / "origin", tmp_path / "runner", first.env, "proofmatrix-sub-dir")
    shutil.copytree(first.artifacts, runner.artifacts, dirs_exist_ok=True)
    return runner


def blockers(runner, **options):
    gate = runner.job("gate", **options)
    decision = json.loads((runner.artifacts / "proofmatrix-sub-dir-reports/gate.json").read_text())
    assert gate.passed == (decision["decision"] == "pass"), gate.console
    annotated = commands_in(gate.console)
    assert len(annotated) == len(decision["blockers"]), gate.console
    assert all(line.startswith("::error title=") and "##[" not in line for line in annotated)
    assert "good" in gate.summary
    return [blocker["kind"] for blocker in decision["blockers"]]


def edit(runner, name, text):
    (runner.repository / name).write_text(text)
    commit_all(runner.repository)


def test_the_jobs_run_and_what_they_print_commands_nothing(first_run):
    _, jobs = first_run
    assert [job.passed for job in jobs] == [True, True, False], [job.console for job in jobs]
    assert "::error::one" in jobs[2].console
    assert not [line for job in jobs for line in commands_in(job.console)]
    kept = {path.read_text() for job in jobs for path in job.folder.glob("temp/*/cells/**/kept:*")}
    assert kept == {"1.10", "gfx90a:xnack+", "a b", "${{ x }}", "##[error]value"}


def test_the_gate_passes_and_uploads_the_reports(runner):
    assert blockers(runner) == []
    uploaded = {path.name for path in (runner.artifacts / "proofmatrix-sub-dir-reports").iterdir()}
    assert uploaded >= {"junit.xml", "report.html", "summary.md", "gate.json"}


def test_it_blocks_when_an_artifact_is_dropped(runner):
    shutil.rmtree(next(runner.artifacts.glob("job-*-2-*")))
    assert blockers(runner) == ["missing"] * 2


def test_it_runs_and_blocks_when_the_jobs_are_skipped(runner):
    assert runner.job("cells", needs_passed=False) is None
    for artifact in list(runner.artifacts.iterdir()):
        shutil.rmtree(artifact)
    assert blockers(runner, needs_passed=False) == ["missing"] * 6


def test_it_blocks_when_a_source_changes_after_the_cells_ran(runner):
    edit(runner, "sub $(dir)/loud.sh", "true\n")
    assert blockers(runner) == ["stale"] * 6


def test_it_still_passes_after_a_waiver_is_edited_and_blocks_without_it(runner):
    edit(runner, FILE, MATRIX + WAIVER.replace("2999", "2998"))
    assert blockers(runner) == []
    edit(runner, FILE, MATRIX)
    assert blockers(runner) == ["failed"]


def test_a_step_that_edits_a_tracked_file_still_makes_the_records_stale(host_project, tmp_path):
    host_project.write("source", "committed")
    steps = "steps = 'echo edited >source; touch new'"
    host_project.matrix(
        f"[suite.s]\nrun = 'grep edited source && test ! -e new'\n[github]\n{INSTALL}\n{steps}"
    )
    git(host_project.root, "init", "-q")
    host_project.call("github", "workflow", expect=0)
    commit_all(host_project.root)
    runner = Runner(host_project.root, tmp_path / "runner", host_project.env)
    (job,) = runner.cells()
    assert job.passed and "warning: an earlier step changed source" in job.console, job.console
    gate = runner.job("gate")
    assert not gate.passed and "its inputs changed" in gate.console


def test_a_second_run_on_a_bare_engine_loads_its_image_from_the_cache(docker_project, engine, tmp_path):
    docker_project.matrix(
        f'[suite.s]\nsetup = "echo {uuid.uuid4()} >/x"\nrun = "cat /x"\n'
        f'[github]\ncache_private = "setup"\n{INSTALL}'
    )
    docker_project.call("github", "workflow", expect=0)
    commit_all(docker_project.root)
    runner = Runner(docker_project.root, tmp_path / "runner", docker_project.env)
    made = []
    for _ in range(2):
        (job,) = runner.cells()
        assert job.passed, job.console
        record = json.loads(next(job.folder.glob("temp/*/cells/s/result.json")).read_text())
        made.append(
            (record["facts"]["image_id"], job.console.count("running setup on debian:trixie-slim ..."))
        )
        engine.images.remove(record["facts"]["image_id"], noprune=True)
        shutil.rmtree(next(runner.artifacts.iterdir()))
    assert made == [(made[0][0], 1), (made[0][0], 0)]


def test_tools_are_cached_but_never_a_supplied_kit(docker_project, engine, tmp_path, monkeypatch):
    """A tool of one file stands in for the emulator, beside the real `sde` tool with a stand-in kit."""
    name = f"t{uuid.uuid4().hex}"
    docker_project.write(
        f"tools/{name}/Dockerfile", f"FROM scratch\nCOPY Dockerfile /opt/proofmatrix/{name}/\n"
    )
    shutil.copytree(tools.tools_folder(), docker_project.root / "tools", dirs_exist_ok=True)
    monkeypatch.setenv("SDE_PATH", str(docker_project.write("kit/sde64", "#!/bin/sh\n", 0o755).parent))
    plan_cell = images.plan_cell

    def with_our_tool(*arguments):
        plan = plan_cell(*arguments)
        assert [tool.name for tool in plan.image.tools] == ["sde"]
        return replace(plan, image=replace(plan.image, tools=(*plan.image.tools, Tool(name=name))))

    monkeypatch.setattr(images, "plan_cell", with_our_tool)
    monkeypatch.setattr(tools, "tools_folder", lambda: docker_project.root / "tools")
    text = '[axes]\ntier = ["dmr"]\n[suite.s]\nover = "tier"\nrun = "true"\nwitness = []\n'
    cells, folder = load_matrix(docker_project.matrix(text)).cells, tmp_path / "cache"

    files = Project(docker_project.root, docker_project.root / "matrix.toml", tmp_path / "results")

    def fill_a_bare_engine():
        image_cache.ImageCache(cells, Progress(), files).fill(folder)
        (image,) = engine.images.list(f"proofmatrix/tool-{name}")
        engine.images.remove(image.id)
        return image.id

    built = fill_a_bare_engine()
    (saved,) = folder.iterdir()
    assert saved.name.startswith(f"proofmatrix-tool-{name}-") and fill_a_bare_engine() == built
    saved.write_bytes(b"cut off")
    assert fill_a_bare_engine() != built and saved.stat().st_size > 1000

    # What the job of the tools saved is loaded, and not built again, by a job of cells.
    shared = tmp_path / "shared"
    image_cache.ImageCache(cells, Progress(), files, only_tools=True).fill(shared)
    (image,) = engine.images.list(f"proofmatrix/tool-{name}")
    engine.images.remove(image.id)
    shutil.copytree(shared, folder, dirs_exist_ok=True)
    assert fill_a_bare_engine() == image.id

    before = image_cache.ImageCache(cells, Progress(), files).keys()
    docker_project.write(f"tools/{name}/patch", "new")
    assert image_cache.ImageCache(cells, Progress(), files).keys()["tools"] != before["tools"]


def test_kept_folders_come_back_on_a_new_runner(host_project, tmp_path):
    build = "mkdir -p cache; echo x >> cache/n"
    host_project.matrix(
        f"[suite.s]\nkeep = 'cache'\nbuild = '{build}'\nrun = 'cat cache/n; false'\n[github]\n{INSTALL}"
    )
    git(host_project.root, "init", "-q")
    host_project.call("github", "workflow", expect=0)
    commit_all(host_project.root)
    machine = tmp_path / "machine"
    env = {name: value for name, value in host_project.env.items() if "CACHE" not in name} | {
        "HOME": str(machine)
    }
    Runner(host_project.root, machine, env).cells()
    (saved,) = (cache.rename(tmp_path / f"{cache.name}-earlier") for cache in (machine / "caches").iterdir())
    shutil.rmtree(machine)
    second = Runner(host_project.root, machine, env)
    saved.rename(second.caches / saved.name)
    assert "| x\n  | x\n" in second.cells()[0].console
