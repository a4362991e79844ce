"""Register nox sessions: one for each cell, and one for each value of each axis."""

from __future__ import annotations

import argparse
import itertools
import logging
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import nox

from orchestrator.errors import ExitCode, ProofmatrixError
from orchestrator.matrix import Matrix, find_matrix, load_matrix
from orchestrator.model import Cell
from orchestrator.runtimes import default_runtime
from orchestrator.support import verbose
from orchestrator.support.text import inert, listed, tolerate_any_character

_FEW_CELLS = 200
_OTHER_WAY_TO_SELECT = re.compile(r"-\w*[lktse]|--(l|k|t|se)")


def register(file: str | os.PathLike[str] | None, results: str | os.PathLike[str] | None) -> None:
    try:
        matrix = load_matrix(find_matrix(file))
    except ProofmatrixError as error:
        print(inert(f"error: {error}"), file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    by_suite: dict[str, dict[str, list[Cell]]] = defaultdict(dict)
    by_axis: dict[str, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in _cells_to_register(matrix):
        by_suite[cell.suite][", ".join(cell.axes.values())] = [cell]
    for cell in matrix.cells:
        for axis, value in cell.axes.items():
            by_axis[axis][value].append(cell)
    folder = matrix.results_folder(results)
    for axis, groups in by_axis.items():
        # These sessions do not run by default, because a bare `nox` must run each cell only once.
        _add(matrix, folder, axis, groups, doc=f"Run every cell at this {axis}.", default=False)
    for suite, groups in by_suite.items():
        _add(matrix, folder, suite, groups, doc="Run this cell.", default=True)

    @nox.session(venv_backend="none", default=False)
    def gate(session: nox.Session) -> None:
        """Decide whether the project may be released. Arguments after -- are results folders."""
        _gate(session, matrix, folder)


def _cells_to_register(matrix: Matrix) -> Sequence[Cell]:
    """Return the cells that get a session of their own.

    nox's time grows with the square of its sessions, so a large matrix registers only those that `-s` names.
    """
    if len(matrix.cells) <= _FEW_CELLS or not (named := _sessions_named(sys.argv[1:])):
        return matrix.cells
    values = {f"{axis}({value})" for axis, values in matrix.vocabulary.axes.items() for value in values}
    cells = [cell for cell in matrix.cells if cell.id in named]
    return cells if named <= {"gate", *values, *(cell.id for cell in cells)} else matrix.cells


def _sessions_named(argv: Sequence[str]) -> set[str]:
    """Return the sessions that `-s` names, or none if nox must list them or choose by keywords or tags."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-s", "-e", "--session", "--sessions", nargs="*", default=[])
    known, others = parser.parse_known_args(list(itertools.takewhile("--".__ne__, argv)))
    return set() if any(map(_OTHER_WAY_TO_SELECT.match, others)) else set(known.session)


def _gate(session: nox.Session, matrix: Matrix, results: Path) -> None:
    from orchestrator.reports import release
    from orchestrator.terminal.decision import as_text

    with _as_session(session):
        decision, gated = release.decide(
            matrix, results, [Path(session.invoked_from, d) for d in session.posargs]
        )
    print(inert(as_text(decision, gated)), flush=True)
    if not decision.passes:
        session.error("the gate is blocked")


def _add(
    matrix: Matrix, results: Path, name: str, groups: Mapping[str, Sequence[Cell]], *, doc: str, default: bool
) -> None:
    def run(session: nox.Session, group: str = "") -> None:
        _run(session, matrix, groups[group], results)

    run.__doc__ = doc
    if "" not in groups:
        # We pass strings, since `nox --report` cannot write other objects.
        nox.parametrize("group", [nox.param(group, id=group) for group in groups])(run)
    nox.session(name=name, venv_backend="none", default=default)(run)


def _run(session: nox.Session, matrix: Matrix, cells: Sequence[Cell], results: Path) -> None:
    # These are imported late, so that `nox --list` stays quick.
    from orchestrator.commands.run import run_and_show
    from orchestrator.running import Options

    with _as_session(session):
        options = Options(
            results=results,
            runtime=default_runtime(),
            args=tuple(session.posargs),
            incremental=not matrix.gate.needs_clean_builds,
        )
        summary = run_and_show(matrix, cells, options)
    if summary.interrupted:
        raise KeyboardInterrupt
    if summary.exit_code is ExitCode.UNAVAILABLE:
        reasons = dict.fromkeys(r.reason.replace("\nhint: ", "; ") for r in summary.records)
        # nox treats a missing interpreter in the same way: in CI, a skipped session would be a green job.
        end = session.error if _is_missing_an_error(session) else session.skip
        end(inert("; ".join(reasons)))
    if summary.exit_code is not ExitCode.OK:
        failures = [f"{r.id}: {r.verdict}" for r in summary.records if r.verdict.is_failure]
        session.error(inert(listed(failures, most=5)))


def _is_missing_an_error(session: nox.Session) -> bool:
    """Say whether nox fails a session that cannot run, as it does in CI. It has no public way to ask."""
    return bool(session._runner.global_config.error_on_missing_interpreters)


@contextmanager
def _as_session(session: nox.Session) -> Iterator[None]:
    # nox honours --install-only only in `session.run`, and has no public way to ask for it.
    if session._runner.global_config.install_only:
        session.skip("--install-only: nothing was run")
    tolerate_any_character()
    if session._runner.global_config.verbose:
        verbose.turn_on()
    # nox prints the debug lines of every logger, and these libraries log each request.
    for library in ("docker", "urllib3"):
        logging.getLogger(library).setLevel(logging.WARNING)
    try:
        yield
    except ProofmatrixError as error:
        print(inert(f"error: {error}"), file=sys.stderr, flush=True)
        session.error(inert(error.cause))
