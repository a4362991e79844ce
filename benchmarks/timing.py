"""What the benchmarks share: interleaved runs, medians, and a Markdown row for each ratio."""

from __future__ import annotations

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

# The peers come compiled from pip, and a checkout's modules are compiled by their first run.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

#: A trial does the work once, and returns the seconds that it took.
Trial = Callable[[], float]


@dataclass(frozen=True, kw_only=True, slots=True)
class Ratio:
    what: str
    seconds: float
    baseline: float
    at_most: float | None = None

    @property
    def value(self) -> float:
        return self.seconds / self.baseline

    @property
    def missed(self) -> bool:
        return self.at_most is not None and self.value > self.at_most

    def row(self) -> str:
        target = (
            "" if self.at_most is None else f"at most {self.at_most:g}: {'missed' if self.missed else 'met'}"
        )
        return f"| {self.what} | {self.seconds:.3f} s | {self.baseline:.3f} s | {self.value:.2f} | {target} |"


def output_of(command: Sequence[str | Path], folder: Path | None = None) -> str:
    """Run a command and return its output. One that fails measures nothing, so it ends the benchmark."""
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"error: {command[0]} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def wall_time(command: Sequence[str | Path], folder: Path | None = None) -> Trial:
    def trial() -> float:
        start = time.perf_counter()
        output_of(command, folder)
        return time.perf_counter() - start

    return trial


def medians(trials: Sequence[Trial], rounds: int) -> list[float]:
    """Return each trial's median time. They take turns, so that a change of load falls on all of them."""
    times = [[trial() for trial in trials] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def report(ratios: Sequence[Ratio]) -> int:
    """Print the table, and return the exit status."""
    print("| what | time | baseline | ratio | target |\n|---|---|---|---|---|")
    print("\n".join(ratio.row() for ratio in ratios))
    print(f"\n{os.cpu_count()} cores, at a load of {os.getloadavg()[0]:.1f}.")
    return int(any(ratio.missed for ratio in ratios))
