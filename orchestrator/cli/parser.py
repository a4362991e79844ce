"""Provide the parser that every command uses, with the arguments and value types that they share."""

from __future__ import annotations

import argparse
from typing import NoReturn

from orchestrator.errors import UsageError

_SELECTORS = (
    "the cells to select: a suite's name, one cell such as 'gemm(spr, gcc)', every cell with one value "
    "such as 'tier(spr)', or conditions such as 'suite=gemm,tier=s*'; a cell is selected if any selector "
    "matches it (default: all cells)"
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message, f"see `{self.prog} --help`")

    def add_flag(self, name: str, text: str) -> None:
        self.add_argument(name, action="store_true", help=text)

    def add_selectors(self) -> None:
        self.add_argument("selectors", nargs="*", metavar="SELECTOR", help=_SELECTORS)


class Commands:
    def __init__(self, top: Parser) -> None:
        self._subparsers = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
        self.parsers: dict[str, Parser] = {}

    def add(self, name: str, job: str, *, module: str | None = None, has_matrix: bool = True) -> Parser:
        parser = self._subparsers.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        parser.set_defaults(module=module or name)
        if has_matrix:
            parser.add_argument(
                "-f",
                "--file",
                help="the matrix file (default: matrix.toml in this folder, "
                "or in the nearest parent that has one)",
            )
            parser.add_argument(
                "--results",
                metavar="DIR",
                help="the results folder (default: matrix-results/ beside the matrix file)",
            )
        parser.add_argument(
            "-v",
            "--verbose",
            action="store_true",
            help="log each step, command and call to the container engine",
        )
        self.parsers[name] = parser
        return parser


def positive_number(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, found {text!r}")
    return int(text)


def part_of_whole(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, such as 1/4, found {text!r}")
    return int(number), int(count)
