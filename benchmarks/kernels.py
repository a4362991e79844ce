"""Time the naming of kernels, `proofmatrix coverage` and the page, for onnxruntime on four chips."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from resource import struct_rusage

from benchmarks.timing import Trial, medians, output_of, wall_time

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/onnxruntime"
PROOFMATRIX = (sys.executable, "-m", "orchestrator")
MATRIX = """
axes.tier = ["hsw", "skx", "spr", "srf"]

[defaults]
apt = ["python3-onnxruntime", "python3-pytest"]
run = "python3 -m pytest --junitxml=report.xml"
junit = "report.xml"

[suite.named]
over = ["tier"]
witness = ["AVX2"]
must_cover = ["/usr/lib/python3/dist-packages/onnxruntime/capi/*.so"]
must_run = ["*"]
when."tier=hsw".xfail."test_matmul*u8s8-full*" = "saturates without VNNI"
when."tier=skx".xfail."test_matmul*u8s8-full*" = "saturates without VNNI"

[suite.native]
run = "python3 -m pytest --junitxml=report.xml || true"
junit = []
"""


def usage_of(arguments: list[str], folder: Path) -> struct_rusage:
    """Return what the command itself used. Containers are the engine's children, so they are not in it."""
    process = subprocess.Popen([*PROOFMATRIX, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"error: proofmatrix {' '.join(arguments)} exited with {process.returncode}")
    return usage


def cpu_time(arguments: list[str], folder: Path) -> Trial:
    def trial() -> float:
        usage = usage_of(arguments, folder)
        return usage.ru_utime + usage.ru_stime

    return trial


def seconds_to_open(page_file: Path, rounds: int) -> float:
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        raise SystemExit("error: the page needs Chromium\nhint: apt-get install chromium")
    times = []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        for _ in range(rounds):
            with browser.new_page() as page:
                started = time.perf_counter()
                page.goto(page_file.as_uri())
                page.locator(".units tbody tr").first.wait_for()
                times.append(time.perf_counter() - started)
    return statistics.median(times)


def measure(folder: Path, rounds: int) -> list[tuple[str, float, float, str]]:
    """Return each figure with its limit and its unit."""
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    (folder / "matrix.toml").write_text(MATRIX)
    output_of([*PROOFMATRIX, "run"], folder)
    rows = json.loads(output_of([*PROOFMATRIX, "coverage", "--json"], folder))
    if not (ran := sum(bool(row["ran_in"]) and row["required"] for row in rows)):
        raise SystemExit("error: no kernel ran, so the times mean nothing")
    print(f"{ran} of {sum(row['required'] for row in rows)} kernels ran.\n")
    # Each writes to a results folder of its own, so that neither pays for the other cells' reports.
    cells = (["run", cell, "--results", f".{n}"] for n, cell in enumerate(("named(spr)", "native")))
    named, native = medians([cpu_time(arguments, folder) for arguments in cells], rounds)
    (coverage,) = medians([wall_time([*PROOFMATRIX, "coverage"], folder)], rounds)
    return [
        ("CPU time that a warm cell with names takes beyond one with no chip", named - native, 1, "s"),
        ("`coverage`", coverage, 10, "s"),
        ("`coverage`, peak memory", usage_of(["coverage"], folder).ru_maxrss / 1000, 500, "MB"),
        ("Opening the page", seconds_to_open(folder / "matrix-results/report.html", rounds), 3, "s"),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as name:
        figures = measure(Path(name), parser.parse_args().rounds)
    print("| what | figure | target |\n|---|---|---|")
    for what, figure, limit, unit in figures:
        verdict = "met" if figure < limit else "missed"
        print(f"| {what} | {figure:.2f} {unit} | under {limit} {unit}: {verdict} |")
    print(f"\n{os.cpu_count()} cores, at a load of {os.getloadavg()[0]:.1f}.")
    return int(any(figure >= limit for _, figure, limit, _ in figures))


if __name__ == "__main__":
    sys.exit(main())
