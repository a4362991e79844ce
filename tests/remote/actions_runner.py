"""Enough of GitHub Actions to execute a workflow: its own `run:` steps, and stand-ins for its actions."""

import fnmatch
import itertools
import json
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import yaml

_EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")
_NOT_IN_ARTIFACTS = set('":<>|*?\r\n')


def commands_in(console):
    """The lines that the runner would obey."""
    return [line for line in re.split(r"[\r\n]", console) if line.lstrip().startswith("::") or "##[" in line]


def git(folder, *words):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *settings, "-C", folder, *words], check=True, capture_output=True)


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "change")


def evaluate(expression, context):
    if inner := re.fullmatch(r"fromJSON\((.*)\)", expression):
        return json.loads(evaluate(inner[1], context))
    value = context
    for part in expression.split("."):
        value = value.get(part, "") if isinstance(value, dict) else ""
    return value


def expand(text, context):
    return _EXPRESSION.sub(lambda found: str(evaluate(found[1], context)), str(text))


def holds(condition, context, *, all_well):
    if condition == "always()" or not all_well:
        return condition == "always()"
    terms = (re.fullmatch(r"(\S+) (==|!=) '(.*)'", term) for term in condition.split(" && ") if term)
    return all((evaluate(term[1], context) == term[3]) == (term[2] == "==") for term in terms)


@dataclass
class JobRun:
    folder: Path
    context: dict
    passed: bool = True
    console: str = ""
    outputs: dict = field(default_factory=dict)

    @property
    def summary(self):
        return (self.folder / "summary").read_text()


class Runner:
    def __init__(self, repository, scratch, env, name="proofmatrix"):
        self.repository, self.scratch, self.env = repository, scratch, env
        self.workflow = yaml.safe_load((repository / f".github/workflows/{name}.yml").read_text())
        self.artifacts, self.caches = scratch / "artifacts", scratch / "caches"
        self._numbers = itertools.count()
        self.github = {"run_id": 7, "run_attempt": 1, "token": "of-the-job"}
        self.artifacts.mkdir(parents=True)
        self.caches.mkdir()

    def cells(self):
        """Run the plan, and the jobs of the tools, and those of the cells."""
        plan = self.job("plan")
        assert plan.passed, plan.console
        needs = {"plan": {"outputs": plan.outputs}}
        self.tools = self._each_of("tools", needs)
        assert all(job.passed for job in self.tools), [job.console for job in self.tools]
        return self._each_of("cells", needs)

    def run_again(self, *, all_jobs):
        """Begin the next attempt. GitHub drops the artifacts if all the jobs are to run again."""
        self.github["run_attempt"] += 1
        if all_jobs:
            shutil.rmtree(self.artifacts)
            self.artifacts.mkdir()

    def _each_of(self, name, needs):
        matrix = self.workflow["jobs"][name]["strategy"]["matrix"]
        entries = evaluate(_EXPRESSION.fullmatch(matrix)[1], {"needs": needs})["include"]
        return [self.job(name, matrix=entry) for entry in entries]

    def job(self, name, *, needs_passed=True, **context):
        """In a clone of its own. None where GitHub would skip it."""
        job = self.workflow["jobs"][name]
        if not holds(job.get("if", ""), context, all_well=needs_passed):
            return None
        folder = self.scratch / f"{name} {next(self._numbers)}"
        (folder / "temp").mkdir(parents=True)
        (folder / "path").touch()
        context |= {"runner": {"temp": folder / "temp"}, "github": self.github, "steps": {}}
        context["env"] = {
            k: expand(v, context) for k, v in (self.workflow["env"] | job.get("env", {})).items()
        }
        run = JobRun(folder, context)
        for step in job["steps"]:
            if holds(step.get("if", ""), context, all_well=run.passed):
                self._step(step, run)
        run.outputs = {key: expand(value, context) for key, value in job.get("outputs", {}).items()}
        return run

    def _step(self, step, run):
        output = run.folder / "output"
        output.write_text("")
        if "run" in step:
            passed = self._script(step, run)
        else:
            action = re.sub(r"\W", "_", step["uses"].partition("@")[0].removeprefix("actions/"))
            inputs = {k.replace("-", "_"): expand(v, run.context) for k, v in step.get("with", {}).items()}
            passed = getattr(self, f"_{action}")(run, **inputs) is not False
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        run.context["steps"][step.get("id")] = {
            "outputs": outputs,
            "outcome": "success" if passed else "failure",
        }
        run.passed &= passed or step.get("continue-on-error", False)

    def _script(self, step, run):
        script = run.folder / "script"
        script.write_text(expand(step["run"], run.context))
        added = (run.folder / "path").read_text().splitlines()
        env = (
            self.env
            | run.context["env"]
            | {k: expand(v, run.context) for k, v in step.get("env", {}).items()}
        )
        env |= {
            "PATH": ":".join([*added, "/usr/bin", "/bin"]),
            "GITHUB_ACTIONS": "true",
            "GITHUB_REPOSITORY": "owner/project",
            "GITHUB_RUN_ID": str(self.github["run_id"]),
            "GITHUB_RUN_ATTEMPT": str(self.github["run_attempt"]),
            "RUNNER_TEMP": run.folder / "temp",
            "GITHUB_PATH": run.folder / "path",
            "GITHUB_OUTPUT": run.folder / "output",
            "GITHUB_STEP_SUMMARY": run.folder / "summary",
        }
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", script]
        done = subprocess.run(command, cwd=run.folder / "work", env=env, capture_output=True)
        run.console += (done.stdout + done.stderr).decode()
        return done.returncode == 0

    def _checkout(self, run, persist_credentials, submodules="", lfs="", token=""):
        git(
            run.folder,
            "clone",
            *([] if submodules in ("", "False") else ["--recurse-submodules"]),
            self.repository,
            "work",
        )

    def _setup_python(self, run, python_version):
        """The tests' own Python stands in."""

    def _cache_restore(self, run, path, key, restore_keys="", lookup_only=""):
        near = [cache for cache in self.caches.iterdir() if cache.name.startswith(restore_keys or key)]
        if near:
            found = self.caches / key if self.caches / key in near else max(near)
            if not lookup_only:
                shutil.copytree(found, self._at_home(path), dirs_exist_ok=True)
            (run.folder / "output").write_text(f"cache-hit={str(found.name == key).lower()}\n")

    def _cache_save(self, run, path, key):
        if Path(self._at_home(path)).exists() and not (self.caches / key).exists():
            shutil.copytree(self._at_home(path), self.caches / key)

    def _at_home(self, path):
        return re.sub("^~", self.env["HOME"], path)

    def _upload_artifact(self, run, name, path, retention_days, if_no_files_found="warn", overwrite=""):
        source, target = Path(path), self.artifacts / name
        files = [source] if source.is_file() else [p for p in source.glob("[!.]*") if p.is_file()]
        if not files:
            return if_no_files_found != "error"
        assert not _NOT_IN_ARTIFACTS & set(name + "".join(file.name for file in files))
        target.mkdir(exist_ok=bool(overwrite))
        for file in files:
            shutil.copy(file, target)
        return True

    def _download_artifact(self, run, pattern, merge_multiple, path):
        for artifact in self.artifacts.iterdir():
            if fnmatch.fnmatchcase(artifact.name, pattern):
                shutil.copytree(artifact, path, dirs_exist_ok=True)
