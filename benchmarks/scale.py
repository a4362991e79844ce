"""Time large matrices beside the tools that people use today. It needs the `bench` extra and `docker`."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.timing import Ratio, Trial, medians, output_of, report, wall_time

ROUNDS = 7
BIN = Path(sys.executable).parent
OURS = BIN / "proofmatrix"
MOST_MEGABYTES = 150


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def axes(*sizes: int) -> dict[str, list[str]]:
    return {name: [f"{name}{n}" for n in range(size)] for name, size in zip("abc", sizes, strict=False)}


def matrix(*sizes: int, run: str = "true") -> dict[str, str]:
    lines = "".join(f"{name} = {values}\n" for name, values in axes(*sizes).items())
    return {"matrix.toml": f"[axes]\n{lines}[suite.s]\nover = {list(axes(*sizes))}\nrun = '{run}'\n"}


def compare(what: str, ours: Trial, peer: Trial, at_most: float) -> Ratio:
    # Each runs once beforehand, to fill the caches and compile the modules.
    ours(), peer()
    seconds, baseline = medians([ours, peer], ROUNDS)
    return Ratio(what=what, seconds=seconds, baseline=baseline, at_most=at_most)


def listing(work: Path) -> Iterator[Ratio]:
    lines = "".join(f"{name} = {values}\n" for name, values in axes(100, 100).items())
    small = write(work / "small", matrix(100, 100) | {"hatch.toml": f"[[envs.s.matrix]]\n{lines}"})
    write(small, {"pyproject.toml": "[project]\nname = 's'\nversion = '1'\n"})
    ours = wall_time([OURS, "list"], small)
    yield compare("`list`, 10,000 cells; hatch", ours, wall_time([BIN / "hatch", "env", "show"], small), 0.5)
    large = wall_time([OURS, "list"], write(work / "large", matrix(100, 100, 10)))
    yield compare("`list`, 100,000 cells; 10,000", large, ours, 12)


def with_rules(values: int) -> dict[str, str]:
    """Return a matrix of ten cells and one `when` rule for each value of its first axis."""
    rules = "".join(f'when."a=a{n}".timeout = {n + 1}\n' for n in range(values))
    return {"matrix.toml": matrix(values, 10)["matrix.toml"] + rules}


def rules(work: Path) -> Iterator[Ratio]:
    plain = wall_time([OURS, "list"], write(work / "plain", matrix(1000, 10)))
    small = wall_time([OURS, "list"], write(work / "small", with_rules(1000)))
    yield compare("`list`, 10,000 cells with 1,000 `when` rules; with none", small, plain, 2)
    large = wall_time([OURS, "list"], write(work / "large", with_rules(10_000)))
    yield compare("`list`, ten times those cells and rules; the same", large, small, 15)


def one_session(work: Path) -> Iterator[Ratio]:
    ours = write(work / "ours", matrix(100, 100))
    write(ours, {"noxfile.py": "import orchestrator\norchestrator.register_sessions()\n"})
    marks = "".join(f"@nox.parametrize({n!r}, {v}, ids={v})\n" for n, v in axes(100, 100).items())
    session = "def s(session, a, b):\n    session.run('true', external=True)\n"
    plain = write(work / "plain", {"noxfile.py": f"import nox\n@nox.session(python=False)\n{marks}{session}"})
    yield compare(
        "`nox -s`, one cell of 10,000, on the host; plain nox",
        wall_time(["env", "PROOFMATRIX_RUNTIME=host", BIN / "nox", "-s", "s(a7, b7)"], ours),
        wall_time([BIN / "nox", "-s", "s(b7, a7)"], plain),
        1,
    )


def host_cells(work: Path) -> Iterator[Ratio]:
    config = "import lit.formats\nconfig.test_format = lit.formats.ShTest()\nconfig.suffixes = ['.test']\n"
    suite = write(work / "lit", {"lit.cfg": config} | {f"{n}.test": "RUN: true\n" for n in range(200)})
    ours = wall_time([OURS, "run", "--runtime", "host", "-j2"], write(work / "ours", matrix(200)))
    yield compare("200 cells of `true` on the host; lit", ours, wall_time([BIN / "lit", "-j2", suite]), 1.5)


def container_cells(work: Path) -> Iterator[Ratio]:
    loop = "seq 50 | xargs -P2 -I{} docker run --rm --network none debian:trixie-slim true"
    ours = wall_time([OURS, "run", "-j2"], write(work, matrix(50)))
    yield compare("50 cells of `true` in containers; `docker run`", ours, wall_time(["sh", "-c", loop]), 1.25)


def commit_sources(work: Path, count: int) -> None:
    write(work, {f"src/{n % 200}/{n}.c": f"int x{n};\n" for n in range(count)})
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm a"
    # Git distrusts the times of files that are as new as its index.
    output_of(["sh", "-c", f"{commit} && sleep 1 && git status"], work)


def many_files(work: Path) -> Iterator[Ratio]:
    """The container engine's own time, in which it unpacks the files, is not ours to measure."""
    commit_sources(write(work, matrix(1)), 50_000)

    def cpu_time() -> float:
        before = os.times()
        output_of([OURS, "run"], work)
        after = os.times()
        return after.children_user + after.children_system - before.children_user - before.children_system

    cpu_time()
    (seconds,) = medians([cpu_time], 3)
    yield Ratio(what="CPU time of a warm cell, 50,000 files; 3 s", seconds=seconds, baseline=3, at_most=1)


def idle_resume(work: Path) -> Iterator[Ratio]:
    commit_sources(write(work, matrix(10)), 20_000)
    ours = wall_time([OURS, "run", "--resume", "--runtime", "host"], work)
    git, start = wall_time(["git", "status"], work), wall_time([OURS, "list"], work)
    what = "idle `--resume`, 20,000 files; 5 times `git status`, plus `list`"
    yield compare(what, ours, lambda: 5 * git() + start(), 1)


def start_up(work: Path) -> Iterator[Ratio]:
    bare = wall_time([sys.executable, "-c", "pass"])
    yield compare("`--help`; `python -c pass`", wall_time([OURS, "--help"]), bare, 8)


def megabytes_while_printing(work: Path, runtime: str) -> float:
    write(work, matrix(1, run="{ yes a line of output || true; } | head -c 1G"))
    process = subprocess.Popen([OURS, "run", "--runtime", runtime], cwd=work, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("error: the cell that prints did not pass")
    return usage.ru_maxrss * 1024 / 1e6


MEASURES: dict[str, Callable[[Path], Iterator[Ratio]]] = {
    measure.__name__: measure
    for measure in (
        listing,
        rules,
        one_session,
        host_cells,
        container_cells,
        many_files,
        idle_resume,
        start_up,
    )
}


def main(names: list[str]) -> int:
    """Take the measures with these names, or all of them if none is named."""
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ |= {"PROOFMATRIX_CACHE": f"{work}/cache", "HATCH_DATA_DIR": f"{work}/hatch"}
        missed = report([ratio for name in names or MEASURES for ratio in MEASURES[name](work / name)])
        for runtime in () if names else ("host", "docker"):
            peak = megabytes_while_printing(work / runtime, runtime)
            print(f"While a cell prints 1 GiB, {runtime}: {peak:.0f} MB, of at most {MOST_MEGABYTES}.")
            missed |= peak > MOST_MEGABYTES
    return missed


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
