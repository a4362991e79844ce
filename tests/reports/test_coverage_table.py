"""The page's table of kernels, in a real browser."""

import pytest

from orchestrator.units import Coverage, Unit
from tests.reports.standings import HOSTILE, HOSTILE_SHOWN, cell, evidence

pytestmark = pytest.mark.slow


def on(chip, ran, verdict="passed"):
    names = [*(f"gemm_{n:03}" for n in range(200)), "dead", HOSTILE]
    units = [
        Unit(
            file="libk.so",
            name=name,
            sets=("AVX2",),
            could_run_at=("hsw",),
            required=name == "dead",
            size=4,
            **({"ran_at": (chip,), "hits": (1, 1, 1, 0), "test": "Gemm.Odd"} if ran(name) else {}),
        )
        for name in names
    ]
    coverage = Coverage(noun="kernel", values=(chip,), units=tuple(units))
    return cell(verdict, axes={"tier": chip}, evidence=evidence(coverage=coverage))


def rows(page):
    script = "rows => rows.map(row => [...row.cells].map(place => place.textContent))"
    return page.locator(".units tbody tr").evaluate_all(script)


def test_kernels_that_never_ran_come_first_and_any_can_be_searched_for(show, page):
    show([on("hsw", lambda name: name != "dead"), on("skx", lambda name: name == "gemm_177", "unproven")])
    assert page.locator(".units h2").text_content() == "gemm by tier: 1 of 202 kernels never ran"
    first, second, *others = rows(page)
    assert first == ["deadlibk.so · AVX2 · required", "", "", "✗ never ran hsw can run it"]
    assert second[0].startswith(HOSTILE_SHOWN)
    assert len(others) == 23
    page.locator(".units input").press_sequentially("LIBK _177")
    assert rows(page) == [["gemm_177libk.so · AVX2", "✓ 75%", "? 75%, not passed", "75% Gemm.Odd"]]
    page.locator("#filter").fill("gemm")
    assert len(rows(page)) == 1
    page.locator(".units .tile").last.click()
    assert page.locator("dialog h2").text_content() == "gemm(skx)"
