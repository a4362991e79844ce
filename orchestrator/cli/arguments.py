"""Define the command line. This module imports almost nothing, so that `--help` is quick."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from orchestrator import __version__
from orchestrator.cli.parser import Commands, Parser, part_of_whole, positive_number
from orchestrator.errors import UsageError, require_posix, suggest
from orchestrator.runtimes import RUNTIMES

_FOLDERS = "the results folders to read, or folders that contain them (default: the --results folder)"
_GITHUB_ACTIONS = {
    "matrix": "print the list of jobs as JSON, for fromJSON in a workflow of your own",
    "workflow": "write a complete workflow to .github/workflows/",
    "ignore-leftovers": "have git ignore the files that a job's earlier steps left in the checkout",
    "cache-key": "print the key under which a job's images are cached",
    "images": "load a job's images from --folder, build the rest, and save them there",
    "gate": "merge the jobs' results and decide on the release, with a step summary and annotations",
}


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    ours = list(argv[: argv.index("--")] if "--" in argv else argv)
    top = Parser(
        prog="proofmatrix",
        description="Run your test suites on every combination of hardware and settings that matrix.toml "
        "lists. Each combination is called a cell. A cell passes only with evidence that the tests ran the "
        "code for its hardware.",
        epilog="Start with `proofmatrix try -- COMMAND`, and then `proofmatrix init`. "
        "`proofmatrix COMMAND --help` describes a command's options.",
    )
    top.add_argument("--version", action="version", version=f"proofmatrix {__version__}")
    commands = Commands(top)
    _add_try(commands)
    commands.add("init", "write a first matrix.toml and noxfile.py, based on this project's build files")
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
    if arguments.args and ours[0] not in ("run", "try"):
        raise UsageError(
            f"{ours[0]} takes no arguments after --",
            "remove the -- and what follows it; only run and try take them",
        )
    return arguments


def _command_first(argv: list[str], top: Parser, commands: Commands) -> list[str]:
    """Move the command to the front, so that `proofmatrix -f FILE run` means `proofmatrix run -f FILE`."""
    for index, word in enumerate(argv):
        if word in commands.parsers and argv[index - 1] not in ("-f", "--file", "--results"):
            return [word, *argv[:index], *argv[index + 1 :]]
    top.parse_args(argv)
    raise UsageError("no command was given", "see `proofmatrix --help`")


def _add_try(commands: Commands) -> None:
    parser = commands.add(
        "try", "run a command on several chips, with no matrix.toml", module="trying", has_matrix=False
    )
    parser.usage = "%(prog)s [OPTIONS] -- COMMAND [ARGUMENT ...]"
    parser.epilog = "The command runs in the current folder, once for each chip, with every check on."
    parser.add_argument("misplaced", nargs="*", help=argparse.SUPPRESS)
    chips = parser.add_mutually_exclusive_group()
    chips.add_argument(
        "--tier",
        action="append",
        metavar="A,B",
        help="the chips (default: one for each way in which chips differ on the binaries that ran)",
    )
    chips.add_argument(
        "--all", action="store_true", help="take every chip, and each +no-SET of the sets that ran"
    )
    parser.add_argument(
        "--code",
        action="append",
        metavar="GLOB",
        help="the files that count (default: this folder's own, and any other that runs a kernel)",
    )
    parser.add_argument(
        "--checks", action="append", metavar="ENTRY", help="an entry of `checks`, such as '!upper-halves'"
    )
    parser.add_argument(
        "--may-crash", action="append", metavar="GLOB", help="programs that a script starts to see them crash"
    )
    parser.add_argument(
        "-j",
        "--jobs",
        type=positive_number,
        default=1,
        metavar="N",
        help="how many chips to run at once (default: 1, since they all share the current folder)",
    )
    parser.add_flag(
        "--mutate",
        "then sabotage each kernel that ran, in a copy of the folder, and see whether the command notices",
    )
    parser.add_flag("--json", "print the result as one JSON object")


def _add_list(commands: Commands) -> None:
    parser = commands.add("list", "list the cells that matrix.toml defines", module="listing")
    parser.add_selectors()
    parser.add_flag("--json", "print JSON: a list of objects with id, suite and axes")


def _add_run(commands: Commands) -> None:
    parser = commands.add("run", "run cells and write the reports")
    parser.epilog = (
        'Arguments after -- are passed to the `run` command of each cell as "$@". '
        "Such a run is for debugging, and does not change the stored results."
    )
    parser.add_selectors()
    parser.add_argument(
        "-j",
        "--jobs",
        type=positive_number,
        metavar="N",
        help="how many builds and cells to run at once (default: the number of cores)",
    )
    _add_runtime(parser)
    parser.add_flag("--resume", "skip the cells that have already passed with the same settings and inputs")
    parser.add_flag("--clean", "build from nothing, even if no input has changed")
    parser.add_flag(
        "--incremental",
        "start each build from its last output; by default the gate does not accept such a pass",
    )
    parser.add_flag("--fail-fast", "stop at the first cell that is failed, unproven or in error")
    parser.add_flag("--mutate", "sabotage each kernel that ran, and see whether the tests notice")
    parser.add_flag("--dry-run", "print what would be built and run, and do nothing")
    _add_remote_flags(parser)


def _add_runtime(parser: Parser) -> None:
    parser.add_argument(
        "--runtime",
        choices=RUNTIMES,
        help="where cells run: docker uses containers, and host runs them directly on this machine (default: "
        "$PROOFMATRIX_RUNTIME, or docker)",
    )


def _add_learn(commands: Commands) -> None:
    parser = commands.add(
        "learn",
        "write what each cell ran last time into matrix.toml and matrix.lock, so that it keeps running",
    )
    parser.add_selectors()
    parser.add_flag(
        "--replace", "also replace the witnesses that a cell already has, even if the new ones ask for less"
    )
    parser.add_flag(
        "--accept",
        "accept all that is uncovered, lost or unchecked, so that the gate blocks only on what is new",
    )


def _add_scan(commands: Commands, *, in_full: bool) -> None:
    parser = commands.add("scan", "read a binary or a model, and say which axis values it needs")
    if in_full:
        # The axes supply these arguments. They are slow to load, so other commands do without them.
        require_posix()
        from orchestrator.cli.scan import add_arguments_of_axes

        add_arguments_of_axes(parser)
    _add_runtime(parser)
    parser.add_flag("--json", "print the result as one JSON object")


def _add_coverage(commands: Commands) -> None:
    parser = commands.add(
        "coverage", "show which kernels and shaders ran in which cells, and which never did"
    )
    parser.add_selectors()
    parser.add_flag("--json", "print JSON: a list of objects, one for each kernel or shader")
    parser.add_argument(
        "--lcov", metavar="FILE", help="also write the kernels' line coverage to FILE, in lcov's format"
    )


def _add_report(commands: Commands) -> None:
    parser = commands.add(
        "report", "write the JUnit, HTML and Markdown reports from one or more results folders"
    )
    parser.add_argument("folders", nargs="*", metavar="DIR", help=_FOLDERS)
    parser.add_flag(
        "--durations", "also write each cell's time to matrix-durations.json, which is used to balance shards"
    )


def _add_gate(commands: Commands) -> None:
    parser = commands.add("gate", "decide from the stored results whether the project may be released")
    parser.add_argument("folders", nargs="*", metavar="DIR", help=_FOLDERS)
    parser.add_flag("--json", "print the decision as JSON, with fingerprints and evidence")


def _add_tools(commands: Commands) -> None:
    parser = commands.add(
        "tools", "build the emulators, drivers and toolchains ahead of time, and share them"
    )
    parser.add_argument(
        "what",
        choices=("build", "push", "save", "load"),
        metavar="ACTION",
        help="build: pull or compile the tools; push: also push them to the registry that PROOFMATRIX_TOOLS "
        "names; save: also write them to --folder; load: read them back from --folder",
    )
    parser.add_selectors()
    parser.add_argument("--folder", metavar="DIR", help="the folder that save writes to and load reads from")


def _add_machine_commands(commands: Commands) -> None:
    doctor = commands.add("doctor", "say what this machine provides, and which cells it cannot run")
    doctor.add_selectors()
    doctor.add_flag("--build", "build missing images, so that they can be checked too")
    _add_runtime(doctor)
    shell = commands.add(
        "shell", "open a shell in a cell's container, with its built workspace and its variables"
    )
    shell.add_argument("cell", metavar="CELL", help="a selector that matches one cell")
    _add_runtime(shell)
    clean = commands.add(
        "clean", "remove the images, cached builds and leftover containers that proofmatrix made"
    )
    clean.add_flag("--dry-run", "list what would be removed, and remove nothing")
    clean.add_flag("--keep-images", "keep the images, which are slow to build again")


def _add_remote_flags(parser: Parser) -> None:
    parser.add_argument(
        "--shard",
        type=part_of_whole,
        metavar="I/N",
        help="split the cells into N balanced parts, and run only part I, counting from 1",
    )
    parser.add_argument(
        "--job",
        type=part_of_whole,
        metavar="I/N",
        help="run only job I of the N jobs that `github matrix` lists",
    )
    parser.add_argument(
        "--on", choices=("slurm",), help="submit the cells to Slurm as a job array, and wait for it"
    )
    parser.add_argument(
        "--tasks",
        type=positive_number,
        metavar="N",
        help="with --on slurm, the largest number of tasks in the job array (default: 100)",
    )
    parser.add_argument(
        "--sbatch",
        action="append",
        metavar="OPTIONS",
        help="with --on slurm, options to pass to sbatch; write them after an equals sign, "
        "as in --sbatch='-p gpu -t 90'",
    )


def _add_github(parser: Parser) -> None:
    jobs = "; ".join(f"{name}: {job}" for name, job in _GITHUB_ACTIONS.items())
    parser.add_argument("what", choices=_GITHUB_ACTIONS, metavar="ACTION", help=jobs)
    parser.add_selectors()
    splitting = parser.add_mutually_exclusive_group()
    splitting.add_argument(
        "--shards", type=positive_number, metavar="N", help="split the longest jobs until there are N jobs"
    )
    splitting.add_argument("--per-cell", action="store_true", help="make one job for each cell, up to 256")
    parser.add_flag("--check", "write nothing, and exit with status 1 if the workflow file is out of date")
    parser.add_flag("--tools", "take only the tools, of all the jobs that share a runner")
    parser.add_argument(
        "--job", type=part_of_whole, metavar="I/N", help="select only the cells of job I of N"
    )
    parser.add_argument(
        "--folder", metavar="DIR", help="the folder that holds the saved images, or the jobs' results"
    )
    parser.add_argument(
        "--earlier", metavar="DIR", help="the folder that carries failures from one attempt to the next"
    )
