"""Test the page's table of shaders in a real browser."""

import pytest

from orchestrator.units import Coverage, Unit
from tests.reports.standings import cell, evidence
from tests.reports.test_coverage_table import rows

pytestmark = pytest.mark.slow


def ran(name, size, remark):
    return Unit(name=name, ran_at=(str(size),), remark=remark)


def at(wave, sizes, units, verdict="passed"):
    coverage = Coverage(noun="shader", values=tuple(map(str, sizes)), everywhere=True, units=tuple(units))
    return cell(verdict, "radix", {"wave": wave}, evidence=evidence(verdict, "wave", coverage=coverage))


def test_each_size_of_a_range_has_a_column_and_shaders_that_never_ran_come_first(show, page):
    on_the_range = [
        ran("scan.spv", 8, "2 dispatches, 8 of 8 lanes"),
        ran("scan.spv", 16, "1 dispatch, 12 of 16 lanes"),
        Unit(name="idle.spv"),
    ]
    at_128 = [ran("sort.spv", 128, "3 dispatches, 32 of 128 lanes"), Unit(name="unused.spv")]
    show([at("8..16", (8, 16), on_the_range), at("128", (128,), at_128, "unproven")])
    assert page.locator(".units h2").text_content() == "radix by wave: 2 of 4 shaders never ran"
    assert page.locator(".units thead th").all_text_contents()[:4] == ["shader", "8", "16", "128"]
    assert [row[:4] for row in rows(page)] == [
        ["idle.spv", "", "", ""],
        ["unused.spv", "", "", ""],
        # It ran only in a cell that did not pass, so it comes before the proven one.
        ["sort.spv", "", "", "? 3 dispatches, 32 of 128 lanes, not passed"],
        ["scan.spv", "✓ 2 dispatches, 8 of 8 lanes", "✓ 1 dispatch, 12 of 16 lanes", ""],
    ]
    assert ["never ran" in row[4] for row in rows(page)] == [True, True, False, False]
    page.locator(".units input").press_sequentially("scan")
    page.locator(".units .tile").last.click()
    assert page.locator("dialog h2").text_content() == "radix(8..16)"
