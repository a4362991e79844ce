"""Time `proofmatrix report` beside junitparser, and the opening of a large page in Chromium."""

from __future__ import annotations

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.timing import Ratio, medians, output_of, report
from orchestrator.inputs.project import Project, fingerprint
from orchestrator.matrix import load_matrix
from orchestrator.model import Case, CaseStatus, Evidence, Record, Verdict
from orchestrator.model.records import RULES
from orchestrator.results.store import Store

REPORT = [sys.executable, "-m", "orchestrator", "report"]
JUNITPARSER = """
import pathlib, junitparser
merged = junitparser.JUnitXml()
for path in sorted(pathlib.Path().glob("*.xml")):
    for suite in junitparser.JUnitXml.fromfile(str(path)):
        merged.append(suite)
merged.write("merged")
"""
# A child starts out with its parent's peak memory, so a parent that is small must start and measure it.
MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""
MOST_MEMORY = 0.5
MOST_SECONDS_TO_OPEN = 3.0


@dataclass
class Process:
    """A trial of a whole process, its start included, that also notes its peak memory."""

    command: Sequence[str]
    folder: Path
    on_cpu: bool
    mebibytes: list[float] = field(default_factory=list)

    def __call__(self) -> float:
        output = output_of([sys.executable, "-S", "-c", MEASURE, *self.command], self.folder)
        wall, cpu, peak = map(float, output.split()[-3:])
        self.mebibytes.append(peak)
        return cpu if self.on_cpu else wall


def some_cases(count: int, chance: random.Random) -> tuple[Case, ...]:
    """Return test cases, of which one in a hundred fails."""
    return tuple(
        Case(
            name=f"multiplies_{n}x{chance.randrange(4096)}",
            classname=f"kernels.group{n // 50}",
            status=CaseStatus.FAILED if n % 100 == 99 else CaseStatus.PASSED,
            seconds=chance.randrange(2000) / 1000,
            message="expected 127, got -128" * (n % 100 == 99),
            detail="gemm_test.cpp:41: the sums differ\n" * 5 * (n % 100 == 99),
        )
        for n in range(count)
    )


def some_evidence(chance: random.Random) -> Evidence:
    """Return as much evidence as a chip gives."""
    features = [f"FEATURE_{n}" for n in range(20)]
    names = [*(f"INSTRUCTION_{n}" for n in range(300)), *features[:12]]
    return Evidence(
        axis="column",
        verdict=Verdict.PASSED,
        summary="FEATURE_0 64",
        counts={name: chance.randrange(1, 10**7) for name in names},
    ).with_features("0", features, features[:12])


def make_project(folder: Path, rows: int, columns: int, cases: int) -> Store:
    """Write a matrix, and a fresh record for each of its cells."""
    folder.mkdir()
    axes = f"[axes]\nrow = {list(range(rows))}\ncolumn = {list(range(columns))}\n"
    (folder / "matrix.toml").write_text(f'{axes}[suite.s]\nover = ["row", "column"]\nrun = "true"\n')
    matrix, chance = load_matrix(folder / "matrix.toml"), random.Random(0)
    store = Store(matrix.results_folder())
    inputs = Project(folder, matrix.path, store.folder).inputs(None)
    for cell in matrix.cells:
        record = Record(
            id=cell.id,
            slug=cell.slug,
            suite=cell.suite,
            axes=cell.axes,
            verdict=Verdict.FAILED if cases >= 100 else Verdict.PASSED,
            fingerprint=fingerprint(cell, inputs),
            started="2030-01-01T00:00:00+00:00",
            rules=RULES,
            cases=some_cases(cases, chance),
            evidence=(some_evidence(chance),),
            log_tail="[       OK ] kernels.multiplies (12 ms)\n" * 40,
        )
        store.write(record)
    return store


def write_peers_files(store: Store, folder: Path) -> None:
    """Write the same cases as JUnit files, as a test driver would."""
    folder.mkdir()
    for slug in store.slugs():
        record = store.read(slug)
        assert record
        body = "".join(
            f'<testcase classname="{case.classname}" name="{case.name}" time="{case.seconds}">'
            + (f'<failure message="{case.message}">{case.detail}</failure>' if case.message else "")
            + "</testcase>\n"
            for case in record.cases
        )
        (folder / f"{slug}.xml").write_text(
            f'<testsuites><testsuite name="{slug}">{body}</testsuite></testsuites>'
        )


def merging(folder: Path, rounds: int, on_cpu: bool) -> int:
    store = make_project(folder / "small", 10, 10, 1000)
    make_project(folder / "large", 100, 10, 1000)
    write_peers_files(store, folder / "peer")
    ours, tenfold = (Process(REPORT, folder / name, on_cpu) for name in ("small", "large"))
    peer = Process([sys.executable, "-c", JUNITPARSER], folder / "peer", on_cpu)
    seconds, baseline, longer = medians([ours, peer, tenfold], rounds)
    for merged in (store.folder / "junit.xml", folder / "peer/merged"):
        if merged.read_bytes().count(b"multiplies_") != 100_000:
            raise SystemExit(f"error: {merged.name} lacks cases, so the times mean nothing")
    missed = report(
        [
            Ratio(
                what="100 cells of 1,000 cases, against junitparser",
                seconds=seconds,
                baseline=baseline,
                at_most=2,
            ),
            Ratio(what="ten times the cells, against that", seconds=longer, baseline=seconds, at_most=12),
        ]
    )
    peak, peers_peak, larger = (max(process.mebibytes) for process in (ours, peer, tenfold))
    is_small = peak <= MOST_MEMORY * peers_peak
    print(
        f"Peak memory: {peak:.0f} MiB, against {peers_peak:.0f} MiB: {peak / peers_peak:.2f}; at most "
        f"{MOST_MEMORY}: {'met' if is_small else 'missed'}. With ten times the cells: {larger:.0f} MiB."
    )
    return missed or int(not is_small)


def opening(folder: Path, rounds: int) -> int:
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        raise SystemExit("error: the page needs Chromium\nhint: apt-get install chromium")
    path = make_project(folder / "wide", 100, 100, 20).folder / "report.html"
    subprocess.run(REPORT, cwd=folder / "wide", stdout=subprocess.DEVNULL, check=True)
    times = []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        for _ in range(rounds):
            with browser.new_page() as page:
                started = time.perf_counter()
                page.goto(path.as_uri())
                # The second frame begins only once the first is drawn.
                page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
                times.append(time.perf_counter() - started)
                if page.inner_text("#headline") != "10,000 cells: 10,000 passed":
                    raise SystemExit("error: the page was not drawn, so the time means nothing")
    seconds = statistics.median(times)
    is_quick = seconds < MOST_SECONDS_TO_OPEN
    print(
        f"The page for 10,000 cells, {path.stat().st_size / 2**20:.0f} MiB, opens in {seconds:.2f} s "
        f"at a load of {os.getloadavg()[0]:.1f}; "
        f"under {MOST_SECONDS_TO_OPEN:g} s: {'met' if is_quick else 'missed'}."
    )
    return int(not is_quick)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["merge", "page"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="time the merges by CPU time, on a busy machine")
    arguments = parser.parse_args()
    missed = 0
    with tempfile.TemporaryDirectory() as name:
        if arguments.only != "page":
            missed |= merging(Path(name), arguments.rounds, arguments.cpu)
        if arguments.only != "merge":
            missed |= opening(Path(name), arguments.rounds)
    return missed


if __name__ == "__main__":
    sys.exit(main())
