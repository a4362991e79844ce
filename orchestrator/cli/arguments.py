"""Define the command line. This module imports almost nothing, so that `--help` is quick."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import NoReturn

from orchestrator import __version__
from orchestrator.errors import UsageError, require_posix, suggest
from orchestrator.runtimes import RUNTIMES

_SELECTORS = (
    "a suite, a cell as 'SUITE(VALUE, VALUE)', 'AXIS(VALUE)' or terms as 'suite=NAME,AXIS=GLOB'; "
    "several selectors add up (default: all cells)"
)
_FOLDERS = "results folders, or folders that hold them (default: --results)"
_GITHUB_ACTIONS = {
    "matrix": "print the job matrix as JSON, for a workflow's fromJSON",
    "workflow": "write the whole workflow",
    "ignore-leftovers": "have git ignore the files that a job's earlier steps left in the checkout",
    "cache-key": "name the cache of a job's images",
    "images": "load a job's images from --folder, build the rest, and save them there",
    "gate": "report and decide, with a step summary and annotations",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message, f"see `{self.prog} --help`")


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    ours = list(argv[: argv.index("--")] if "--" in argv else argv)
    top = _Parser(
        prog="proofmatrix",
        description="Run a test suite on every cell of matrix.toml, and prove that each was exercised.",
    )
    top.add_argument("--version", action="version", version=f"proofmatrix {__version__}")
    commands = _Commands(top)
    commands.add("init", "start a matrix.toml and a noxfile for this project")
    _add_list(commands)
    _add_run(commands)
    _add_learn(commands)
    _add_scan(commands, in_full="scan" in ours)
    _add_coverage(commands)
    _add_report(commands)
    _add_gate(commands)
    _add_github(commands.add("github", "write the job matrix or the workflow of GitHub Actions"))
    _add_tools(commands)
    _add_machine_commands(commands)
    commands.add("schema", "print the JSON Schema of matrix.toml, for editors")
    if not ours or ours[0] not in commands.parsers:
        if ours and not ours[0].startswith("-"):
            raise UsageError(f"unknown command {ours[0]!r}", suggest(ours[0], commands.parsers))
        ours = _command_first(ours, top, commands)
    # The parsing is intermixed, so that selectors may stand on either side of a flag.
    arguments = commands.parsers[ours[0]].parse_intermixed_args(ours[1:])
    arguments.args = tuple(argv[len(ours) + 1 :])
    if arguments.args and ours[0] != "run":
        raise UsageError(f"{ours[0]} takes no arguments after --", "remove the --")
    return arguments


def _command_first(argv: list[str], top: _Parser, commands: _Commands) -> list[str]:
    """Move the command to the front, so that `proofmatrix -f FILE run` means `proofmatrix run -f FILE`."""
    for index, word in enumerate(argv):
        if word in commands.parsers and argv[index - 1] not in ("-f", "--file", "--results"):
            return [word, *argv[:index], *argv[index + 1 :]]
    top.parse_args(argv)
    raise UsageError("no command was named", "see `proofmatrix --help`")


class _Commands:
    def __init__(self, top: _Parser) -> None:
        self._subparsers = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
        self.parsers: dict[str, _Parser] = {}

    def add(self, name: str, job: str, *, module: str | None = None) -> _Parser:
        parser = self._subparsers.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        parser.set_defaults(module=module or name)
        parser.add_argument(
            "-f", "--file", help="the matrix file (default: the nearest matrix.toml, here or above)"
        )
        parser.add_argument(
            "--results",
            metavar="DIR",
            help="the results folder (default: matrix-results/ beside the matrix file)",
        )
        parser.add_argument(
            "-v", "--verbose", action="store_true", help="log each step, command and engine call"
        )
        self.parsers[name] = parser
        return parser


def _add_list(commands: _Commands) -> None:
    parser = commands.add("list", "show the cells", module="listing")
    parser.add_argument("selectors", nargs="*", metavar="SELECTOR", help=_SELECTORS)
    parser.add_argument(
        "--json", action="store_true", help="print JSON: a list of objects with id, suite and axes"
    )


def _add_run(commands: _Commands) -> None:
    parser = commands.add("run", "run cells and write the reports")
    parser.epilog = 'Arguments after -- reach each cell\'s run as "$@". Such a run leaves the records alone.'
    parser.add_argument("selectors", nargs="*", metavar="SELECTOR", help=_SELECTORS)
    parser.add_argument(
        "-j",
        "--jobs",
        type=_positive,
        metavar="N",
        help="how many tasks to run at once (default: the number of cores)",
    )
    _add_runtime(parser)
    parser.add_argument("--resume", action="store_true", help="run only cells without a fresh passing record")
    parser.add_argument("--clean", action="store_true", help="build from nothing, and reuse no earlier build")
    parser.add_argument("--fail-fast", action="store_true", help="stop at the first cell that is not green")
    parser.add_argument("--dry-run", action="store_true", help="print what would be built and run")
    _add_remote_flags(parser)


def _add_runtime(parser: _Parser) -> None:
    parser.add_argument(
        "--runtime", choices=RUNTIMES, help="where cells run; host uses no containers (default: docker)"
    )


def _add_learn(commands: _Commands) -> None:
    parser = commands.add("learn", "write the witnesses seen in the last run into matrix.toml")
    parser.add_argument("selectors", nargs="*", metavar="SELECTOR", help=_SELECTORS)
    parser.add_argument(
        "--replace", action="store_true", help="replace stated witnesses, even by weaker ones"
    )


def _add_scan(commands: _Commands, *, in_full: bool) -> None:
    parser = commands.add("scan", "say which values of an axis a file needs")
    if in_full:
        # Only for this command, since it has to load the axes to ask what they read.
        require_posix()
        from orchestrator.cli.scan import add_arguments_of_axes

        add_arguments_of_axes(parser)
    _add_runtime(parser)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def _add_coverage(commands: _Commands) -> None:
    parser = commands.add(
        "coverage", "show which kernels and shaders ran in which cells, and which never did"
    )
    parser.add_argument("selectors", nargs="*", metavar="SELECTOR", help=_SELECTORS)
    parser.add_argument(
        "--json", action="store_true", help="a list of objects, one for each kernel or shader"
    )
    parser.add_argument("--lcov", metavar="FILE", help="also write the line coverage of the kernels")


def _add_report(commands: _Commands) -> None:
    parser = commands.add("report", "merge results folders into the reports")
    parser.add_argument("folders", nargs="*", metavar="DIR", help=_FOLDERS)
    parser.add_argument("--durations", action="store_true", help="also write matrix-durations.json")


def _add_gate(commands: _Commands) -> None:
    parser = commands.add("gate", "decide whether a release may go")
    parser.add_argument("folders", nargs="*", metavar="DIR", help=_FOLDERS)
    parser.add_argument(
        "--json", action="store_true", help="print the decision as JSON, with fingerprints and evidence"
    )


def _add_tools(commands: _Commands) -> None:
    parser = commands.add("tools", "build the tools that the cells need ahead of time, and share them")
    parser.add_argument(
        "what",
        choices=("build", "push", "save", "load"),
        metavar="ACTION",
        help="build; push to the registry that PROOFMATRIX_TOOLS names; save to --folder; load from it",
    )
    parser.add_argument("selectors", nargs="*", metavar="SELECTOR", help=_SELECTORS)
    parser.add_argument("--folder", metavar="DIR", help="the folder of saved tools")


def _add_machine_commands(commands: _Commands) -> None:
    doctor = commands.add("doctor", "say what this machine provides, and which cells it cannot run")
    doctor.add_argument("selectors", nargs="*", metavar="SELECTOR", help=_SELECTORS)
    doctor.add_argument(
        "--build", action="store_true", help="build missing images, so that they can be checked too"
    )
    _add_runtime(doctor)
    shell = commands.add("shell", "open a cell's container, with its workspace, variables and launcher")
    shell.add_argument("cell", metavar="CELL", help="a selector that matches one cell")
    _add_runtime(shell)
    clean = commands.add("clean", "remove our images, caches and stray containers")
    clean.add_argument("--dry-run", action="store_true", help="only list them")
    clean.add_argument("--keep-images", action="store_true", help="leave the images, which are slow to build")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, found {text!r}")
    return int(text)


def _add_remote_flags(parser: _Parser) -> None:
    parser.add_argument("--shard", type=_part, metavar="I/N", help="run only the Ith of N balanced parts")
    parser.add_argument("--job", type=_part, metavar="I/N", help="run only that job of `github matrix`")
    parser.add_argument("--on", choices=("slurm",), help="submit the cells as a job array, and wait for it")
    parser.add_argument(
        "--tasks", type=_positive, metavar="N", help="the largest number of tasks in the array (default: 100)"
    )
    parser.add_argument(
        "--sbatch",
        action="append",
        metavar="OPTIONS",
        help="options to pass to sbatch, written after an =: --sbatch='-p gpu -t 90'",
    )


def _add_github(parser: _Parser) -> None:
    jobs = "; ".join(f"{name}: {job}" for name, job in _GITHUB_ACTIONS.items())
    parser.add_argument("what", choices=_GITHUB_ACTIONS, metavar="ACTION", help=jobs)
    parser.add_argument("selectors", nargs="*", metavar="SELECTOR", help="the cells to select (default: all)")
    further = parser.add_mutually_exclusive_group()
    further.add_argument(
        "--shards", type=_positive, metavar="N", help="split the longest jobs until there are N"
    )
    further.add_argument("--per-cell", action="store_true", help="make one job for each cell, up to 256")
    parser.add_argument("--check", action="store_true", help="exit 1 if the workflow file is out of date")
    parser.add_argument("--job", type=_part, metavar="I/N", help="select only the cells of that job")
    parser.add_argument(
        "--folder", metavar="DIR", help="the folder that holds the saved images, or the jobs' results"
    )


def _part(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, such as 1/4, found {text!r}")
    return int(number), int(count)
