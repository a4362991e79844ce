"""The flags that spread a run over machines."""

from __future__ import annotations

from argparse import ArgumentParser


def add_run_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--shard", metavar="I/N", help="run only the Ith of N balanced parts")


def add_report_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--durations", action="store_true", help="also write matrix-durations.json")


def add_github(parser: ArgumentParser) -> None:
    parser.add_argument("what", choices=("matrix", "workflow"))
