"""Adapt the histograms that Bochs and Intel SDE write to the counts that the judge reads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from orchestrator.axes.tier.emulators import histogram, launches
from orchestrator.axes.tier.emulators.code_rows import RanCode
from orchestrator.axes.tier.emulators.histogram import Histogram, HistogramError, NoCounts
from orchestrator.axes.tier.isa import Architecture


def read_all(folders: Iterable[Path], architecture: Architecture) -> RanCode:
    """Return the sum of the launches. A histogram's totals do not say in which file anything ran."""
    histograms, flaw = [], ""
    for folder in folders:
        try:
            histograms += _of_each_process(folder, architecture)
        except HistogramError as error:
            flaw = flaw or f"{folder.parent.name}/{folder.name}/{error}"
    return RanCode(unplaced=histogram.combine(histograms, architecture), flaw=flaw)


def paths_in(folder: Path) -> list[Path]:
    """Return a launch's histograms. Intel SDE writes one for each child."""
    return sorted(folder.glob("mix*")) or [folder / launches.HISTOGRAM]


def version(folders: Sequence[Path]) -> str:
    """Return the emulator's version. Every launcher names it at the top of its histogram."""
    return histogram.version_in(paths_in(folders[0])[0]) if folders else ""


def _of_each_process(folder: Path, architecture: Architecture) -> list[Histogram]:
    histograms, flaw = [], ""
    for path in paths_in(folder):
        try:
            histograms.append(histogram.read(path, architecture))
        except NoCounts as error:
            # Under Intel SDE, the file of a process that went on to `exec` has no counts.
            flaw = f"{path.name}: {error}"
        except HistogramError as error:
            raise HistogramError(f"{path.name}: {error}") from None
    if not histograms:
        raise HistogramError(flaw)
    return histograms
