"""The flags that spread a run over machines."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError

_ACTIONS = {
    "matrix": "print the jobs, for fromJSON",
    "workflow": "write the whole workflow",
    "cache-key": "name the cache of a job's images",
    "images": "load a job's images from --folder, build the rest, and save them there",
    "gate": "report and decide, with a step summary and annotations",
}


def add_run_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--shard", type=_part, metavar="I/N", help="run only the Ith of N balanced parts")
    parser.add_argument("--job", type=_part, metavar="I/N", help="run only that job of `github matrix`")
    parser.add_argument("--on", choices=("slurm",), help="submit the cells as a job array, and wait for it")
    parser.add_argument("--tasks", type=_count, metavar="N", help="the array's size at most (default: 100)")
    parser.add_argument(
        "--sbatch", action="append", metavar="OPTIONS", help="for sbatch, after an =: --sbatch='-p gpu -t 90'"
    )


def add_report_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--durations", action="store_true", help="also write matrix-durations.json")


def add_github(parser: ArgumentParser) -> None:
    jobs = "; ".join(f"{name}: {job}" for name, job in _ACTIONS.items())
    parser.add_argument("what", choices=_ACTIONS, metavar="ACTION", help=jobs)
    parser.add_argument("selectors", nargs="*", metavar="SELECTOR", help="the cells (default: all)")
    further = parser.add_mutually_exclusive_group()
    further.add_argument(
        "--shards", type=_count, metavar="N", help="split the longest jobs until there are N"
    )
    further.add_argument("--per-cell", action="store_true", help="one job for each cell, up to 256")
    parser.add_argument("--check", action="store_true", help="exit 1 if the workflow file is out of date")
    parser.add_argument("--job", type=_part, metavar="I/N", help="only the cells of that job")
    parser.add_argument("--folder", metavar="DIR", help="the files of images, or the jobs' results")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number from 1 up, found {text!r}")
    return int(text)


def _part(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise ArgumentTypeError(f"expected I/N with I from 1 to N, such as 1/4, found {text!r}")
    return int(number), int(count)
