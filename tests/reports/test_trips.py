"""A check that tripped reads the same in the terminal, in JUnit and on the page."""

import io
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from lxml import etree

from orchestrator.axes.excuses import is_excused
from orchestrator.matrix.checks import parse
from orchestrator.model import Trip, Verdict
from orchestrator.terminal.plain import print_results
from tests.reports.standings import PASS, cell, evidence, write

TRIP = Trip(
    check="bounds",
    function="scan<char>",
    problem="read 5 bytes too many",
    instruction="VMOVDQU at libk.so+0x24fa",
    source="k.c:8",
    test="Scan.Tail",
)
PARTS = [TRIP.function, TRIP.problem, TRIP.instruction, TRIP.source, TRIP.test, '"!bounds in scan<char>"']
JUDGED = evidence()[0].with_trips([TRIP, replace(TRIP, function="other")])
TRIPPED = cell("failed", reason=JUDGED.reason, evidence=(JUDGED,), cases=(PASS,))


def test_a_trip_fails_the_evidence_but_hides_no_fault_of_ours():
    assert JUDGED.verdict is Verdict.FAILED
    assert TRIP.problem in JUDGED.reason
    broken = replace(evidence()[0], verdict=Verdict.ERROR)
    assert broken.with_trips([TRIP]) == broken


def test_in_the_terminal():
    out = io.StringIO()
    print_results([TRIPPED.record], [Path("log")], out)
    assert [part for part in PARTS if part not in out.getvalue()] == []


def test_in_junit_each_trip_is_one_failure(tmp_path):
    first, _ = etree.parse(write(tmp_path, [TRIPPED]) / "junit.xml").iter("failure")
    assert [part for part in PARTS if part not in first.text] == []


def test_on_the_page(page, show):
    show([TRIPPED])
    page.locator(".cells .tile").first.click()
    assert page.locator("dialog .trip").first.text_content() == TRIP.report


@pytest.mark.parametrize("name", ["k.(*Hash).Sum", "f<'a'>", 'operator""_x', "a\\b<'\"'>", "at[0]"])
def test_the_excuse_works_when_it_is_pasted(name):
    pasted = replace(TRIP, function=name).report.partition(" add ")[2].removesuffix(" to `checks`")
    assert is_excused("bounds", [name], parse(tomllib.loads(f"checks = [{pasted}]")["checks"]))
