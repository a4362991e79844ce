"""Lay out units that are named `ROW:COLUMN`, such as operators and types, as one grid for each axis value."""

from __future__ import annotations

from dataclasses import dataclass

from orchestrator.gate.coverage import Row, Table

LEGEND = (
    "A number counts the tests that use it, and --json names them. "
    "None does where there is a -, and a blank is not allowed there. A * marks what the gate requires."
)


@dataclass(frozen=True, kw_only=True)
class Grid:
    value: str
    columns: list[str]
    #: The units that this value allows, by the two parts of their names.
    lines: dict[str, dict[str, Row]]

    @property
    def headline(self) -> str:
        rows = [row for line in self.lines.values() for row in line.values()]
        used = sum(self.value in row.runs for row in rows)
        return f"{used:,} of {len(rows):,} used"

    def mark(self, row: Row | None) -> str:
        if row is None:
            return ""
        mark = "-"
        if run := row.best_run(self.value):
            mark = str(len(run.tests)) if run.passed else f"({len(run.tests)})"
        return f"{mark}*" if row.required else mark


def grids_of(table: Table) -> list[Grid]:
    rows = sorted(table.rows, key=lambda row: row.unit.name.rpartition(":"))
    grids = []
    for value in table.values:
        lines: dict[str, dict[str, Row]] = {}
        for row in rows:
            if value in row.listed_at:
                name, _, column = row.unit.name.rpartition(":")
                lines.setdefault(name, {})[column] = row
        columns = [column for column in table.columns if any(column in line for line in lines.values())]
        grids.append(Grid(value=value, columns=columns, lines=lines))
    return grids
