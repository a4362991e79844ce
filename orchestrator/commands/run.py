"""Run cells and show the progress and results to a person, for both the command and nox."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from orchestrator.gate.coverage import Tables
from orchestrator.gate.standing import survey
from orchestrator.inputs.project import Project
from orchestrator.matrix import Matrix
from orchestrator.model import Cell
from orchestrator.reports import release
from orchestrator.running import Options, Summary, run_cells
from orchestrator.runtimes.log import LOG
from orchestrator.support.progress import Progress
from orchestrator.support.text import inert, listed
from orchestrator.terminal.coverage import mutant_lines
from orchestrator.terminal.plain import PlainProgress, is_terminal, print_results, reports_line, shown

_EDITS_NAMED = 5


def run_and_show(matrix: Matrix, cells: Sequence[Cell], options: Options) -> Summary:
    with _progress(len(cells)) as progress:
        summary = run_cells(matrix, cells, options, progress, release.after_run(matrix, options.results))
    show_summary(summary, options)
    if summary.mutated and not summary.interrupted:
        _show_mutants(matrix, summary, options)
    return summary


def show_summary(summary: Summary, options: Options) -> None:
    logs = [summary.store.cell_folder(record.slug) / LOG for record in summary.records]
    print_results(summary.records, logs, sys.stdout)
    to_run = summary.selected - summary.already_passed
    if summary.already_passed:
        print(f"--resume: {summary.already_passed} of {summary.selected} cells already have a fresh pass")
    if summary.judged_again:
        print(f"--resume: {summary.judged_again} of {summary.selected} cells were judged again, and not run")
    if summary.interrupted:
        print(f"interrupted: {len(summary.records)} of {to_run} cells finished; --resume runs the rest")
    elif options.fail_fast and len(summary.records) < to_run:
        print(f"--fail-fast: {to_run - len(summary.records)} of {to_run} cells did not run")
    if summary.edited:
        named = listed(summary.edited, most=_EDITS_NAMED)
        print(inert(f"note: inputs changed during the run, which makes records stale: {named}"))
        print("hint: write logs and other output outside the project, or list them in .gitignore")
    if summary.partial:
        print(
            "this was a partial run, so the stored results are unchanged; "
            f"its logs are in {shown(summary.store.folder)}"
        )
    else:
        print(reports_line(summary.store.folder))
    sys.stdout.flush()


def _show_mutants(matrix: Matrix, summary: Summary, options: Options) -> None:
    tables, project = Tables(), Project(matrix.root, matrix.path, options.results)
    for standing in survey(summary.mutated, project, [summary.store]):
        tables.add(standing)
    for table in tables:
        if lines := mutant_lines(table):
            print(inert("\n".join([f"\n{table.suite}: {lines[0]}", *lines[1:]])))
    if not summary.mutant_faults and not any(row.mutants for table in tables for row in table.rows):
        print("no mutant was tried, since no cell passed with a kernel that its emulator can sabotage")
    for fault in summary.mutant_faults:
        print(inert(f"error: {fault}"))
    sys.stdout.flush()


@contextmanager
def _progress(total: int) -> Iterator[Progress]:
    if not is_terminal(sys.stdout):
        yield PlainProgress(sys.stdout, total)
        return
    # rich is slow to load, and only a terminal needs it.
    from orchestrator.terminal.live import LiveProgress

    progress = LiveProgress(sys.stdout, total)
    with progress.display:
        yield progress
