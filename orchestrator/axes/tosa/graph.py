"""Read the ops of a model from MLIR's generic form, which gives each op a line of its own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

_OP = re.compile(r' *(?:(?P<results>%[^"=]*) = )?"(?P<name>[\w$]+\.[\w.$]+)"\((?P<operands>[^)]*)\)')
_VALUE = re.compile(r"%[\w$.-]+(?:#\d+)?")
_SIGNATURE = re.compile(r"function_type = \((.*?)\) -> \(?(.*?)\)?, (?:no_inline|res_attrs|sym_name)\b")
_TYPES = re.compile(r" : \(([^()]*)\) -> \(?([^()]*?)\)?(?: loc\(|$)")
_SYMBOL = re.compile(r'\bsym_name = "([^"]*)"')
_REFERENCE = re.compile(r'\b(?:callee|name) = (?:@?"([^"]*)"|@([\w$.-]+))')
_LINE_IN_OUR_FILE = re.compile(r' loc\("[^"]*/given/\d+\.mlir":(\d+):\d+\)$')


@dataclass(eq=False)
class Op:
    name: str
    results: list[str]
    operands: list[str]
    #: The op's line. An op with regions has a second, which closes them and carries the types.
    head: str
    tail: str = ""
    regions: list[Region] = field(default_factory=list)

    @property
    def body(self) -> list[Op]:
        return [op for region in self.regions for op in region.ops]

    @property
    def symbol(self) -> str | None:
        """Return the name that this function or variable declares."""
        found = _SYMBOL.search(self.head)
        return found[1] if found else None

    @property
    def referenced_symbol(self) -> str | None:
        """Return the function that this op calls, or the variable that it reads or writes."""
        found = _REFERENCE.search(self.head)
        return found[1] or found[2] if found else None

    @property
    def is_private(self) -> bool:
        return 'sym_visibility = "private"' in self.head

    @property
    def line(self) -> int | None:
        """Return the line in the file that the tool was given, unless the model states its own locations."""
        found = _LINE_IN_OUR_FILE.search(self.tail or self.head)
        return int(found[1]) if found else None

    @cached_property
    def signature(self) -> tuple[list[str], list[str]]:
        """Return the types of a function's arguments, and those of its results."""
        found = _SIGNATURE.search(self.head)
        return (_split_types(found[1]), _split_types(found[2])) if found else ([], [])

    @property
    def operand_types(self) -> list[str]:
        found = _TYPES.search(self.tail or self.head)
        return _split_types(found[1]) if found else []

    @property
    def result_types(self) -> list[str]:
        found = _TYPES.search(self.tail or self.head)
        return _split_types(found[2]) if found else []

    def lines(self) -> Iterator[str]:
        yield self.head
        for number, region in enumerate(self.regions):
            yield from ["}, {"] * (number > 0) + [region.label]
            for op in region.ops:
                yield from op.lines()
        yield self.tail


@dataclass(eq=False)
class Region:
    #: The line that names the region's arguments, if it has any.
    label: str = ""
    ops: list[Op] = field(default_factory=list)

    @property
    def arguments(self) -> list[str]:
        return re.findall(r"(%arg\d+): ", self.label)


def parse(printed: str) -> list[Op]:
    """Return the outermost ops, which hold the others."""
    top = Op("", [], [], "", regions=[Region()])
    open_ops = [top]
    for line in printed.split("\n"):
        parent, start = open_ops[-1], line.lstrip()[:4]
        if found := _OP.match(line):
            op = Op(
                found["name"], _VALUE.findall(found["results"] or ""), _VALUE.findall(found["operands"]), line
            )
            parent.regions[-1].ops.append(op)
            if line.endswith("({"):
                op.regions.append(Region())
                open_ops.append(op)
        elif start.startswith("^"):
            parent.regions[-1].label = line
        elif start == "}, {":
            parent.regions.append(Region())
        elif start.startswith("})") and parent is not top:
            open_ops.pop().tail = line
    return top.body


def walk(ops: Iterable[Op]) -> Iterator[Op]:
    for op in ops:
        yield op
        if op.regions:
            yield from walk(op.body)


def _split_types(text: str) -> list[str]:
    """Split at the commas that stand outside all brackets."""
    types, depth = [""], 0
    for token in re.split(r"([<>(){}]|, )", text):
        depth += (token in ("<", "(", "{")) - (token in (">", ")", "}"))
        if token == ", " and not depth:
            types.append("")
        else:
            types[-1] += token
    return list(filter(None, types))
