import re
from dataclasses import replace

import pytest

from orchestrator.gate.decision import Blocker, WaiverUse
from orchestrator.gate.standing import State
from orchestrator.reports import page as page_module
from tests.reports.standings import (
    FAIL,
    HOSTILE_SHOWN,
    PASS,
    WAIVER,
    cell,
    evidence,
    hostile_cell,
    missing,
    stale,
)


def on(chip, verdict="passed", suite="gemm", **fields):
    return cell(verdict, suite, {"tier": chip}, **fields)


def rows(page, card):
    words = "place => (place.querySelector('.badge') ?? place).textContent"
    script = f"rows => rows.map(row => [...row.cells].map({words}))"
    return page.locator(f"{card} tr").evaluate_all(script)


def tiles(page):
    return page.locator(".cells .tile").evaluate_all("tiles => tiles.map(tile => tile.ariaLabel)")


def focused(page):
    return page.evaluate("document.activeElement.ariaLabel")


def colours(locator, name="color"):
    return locator.evaluate_all("(nodes, name) => nodes.map(node => getComputedStyle(node)[name])", name)


def contrast(*pair):
    def luminance(colour):
        scale = 1 if colour.startswith("color(") else 255
        parts = [float(part) / scale for part in re.findall(r"[\d.]+", colour)[:3]]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, pair))
    return (lighter + 0.05) / (darker + 0.05)


EVERY_LOOK = [
    *(on(verdict, verdict) for verdict in ("passed", "failed", "unproven", "unavailable", "error")),
    replace(on("flaky"), flaky=True),
    stale(on("stale")),
    missing(on("missing")),
    replace(on("damaged"), state=State.DAMAGED),
]
SPARSE = [on("hsw"), on("skx", "failed"), on("spr"), on("hsw", suite="sort"), on("spr", "unproven", "sort")]


def test_a_real_run_from_the_command_to_the_page(page, host_project):
    host_project.write("t.sh", r"""printf '<script>alert(1)</script> \033[1m \377\n'; test $MATRIX_N = 1""")
    host_project.matrix("axes.n = [1, 2, 3]\n[suite.s]\nover = 'n'\nrun = 'sh t.sh'")
    host_project.run("n=1", "n=2", expect=1)
    page.goto((host_project.results / "report.html").as_uri())
    assert tiles(page) == ["s(1): passed", "s(2): failed", "s(3): missing"]
    assert page.inner_text("#headline") == "3 cells: 1 failed, 1 missing, 1 passed"
    assert page.inner_text("h1") == "✗ The gate is blocked: 1 cell failed, 1 cell is missing"
    page.get_by_label("s(2): failed").click()
    assert page.inner_text(".log") == r"<script>alert(1)</script> \x1b[1m \xff"
    assert page.inner_text(".command pre") == "proofmatrix run 's(2)'"
    host_project.write("t.sh", "true")
    host_project.call("report", expect=0)
    page.reload()
    assert tiles(page) == ["s(1): stale", "s(2): stale", "s(3): missing"]
    assert page.inner_text("dialog h2") == "s(2)"


def test_every_look_has_its_word_and_can_be_read_in_both_themes(page, show):
    page.emulate_media(color_scheme="dark")
    show(EVERY_LOOK)
    assert [words.split()[1] for words in page.locator(".cells .badge").all_inner_texts()] == [
        each.axes["tier"] for each in EVERY_LOOK
    ]
    for other, is_dark in (("Light theme", True), ("Dark theme", False)):
        (card,) = colours(page.locator(".cells"), "backgroundColor")
        assert (contrast(card, "rgb(0, 0, 0)") < 2) == is_dark
        grounds = [card if "rgba" in g else g for g in colours(page.locator(".tile"), "backgroundColor")]
        assert min(map(contrast, colours(page.locator(".tile .badge")), grounds)) >= 4.5
        page.get_by_text(other).click()


def test_a_cell_tells_its_cases_and_evidence(page, show):
    cases = (
        *(replace(PASS, name=f"t{n}") for n in range(40)),
        replace(FAIL, message="1 != 2", detail="at f.c:3"),
    )
    proof = evidence(
        summary="AVX2 9", witnesses={"AVX2": 9}, counts={"VPADDD": 1234}, facts={"engine": "bochs"}
    )
    show([on("hsw", "failed", cases=cases, evidence=proof, facts={"runtime": "docker"})])
    page.get_by_label("gemm(hsw)").click()
    assert page.locator(".cases li").first.inner_text().split() == [
        "✗",
        "failedf",
        "1",
        "!=",
        "2",
        "at",
        "f.c:3",
    ]
    page.get_by_text("Every count seen").click()
    told = dict(zip(*(page.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert (
        told.items()
        >= {"witness AVX2": "9", "VPADDD": "1,234", "engine": "bochs", "runtime": "docker"}.items()
    )
    page.get_by_label("Find a case").fill("t39")
    assert page.locator(".cases code").all_inner_texts() == ["t39"]


def test_nothing_of_a_stale_pass_is_green(page, show):
    proof = evidence(covered=("AVX2",), cases=(PASS,))
    show([stale(on("hsw", cases=(PASS,), evidence=proof)), on("spr")])
    (green,) = colours(page.get_by_label("gemm(spr)").locator(".badge"))
    assert page.locator(".features, .checks").count() == 0
    page.get_by_label("gemm(hsw): stale").click()
    assert "does not count" in page.inner_text("dialog")
    assert len(shown := colours(page.locator("dialog .badge"))) == 4
    assert green not in shown


def test_features_against_values_and_what_never_ran(page, show):
    def ran(covered, uncovered, **fields):
        return evidence(covered=covered, uncovered=uncovered, required=("SHA",), **fields)

    show(
        [
            on("hsw", evidence=ran(("AVX2",), ("F16C",), counts={"AVX2": 1, "set:AVX2": 1500})),
            on("spr", "failed", evidence=ran(("AMX",), ("AVX2", "F16C"))),
            stale(on("srf", evidence=ran(("F16C", "SHA"), ()))),
        ]
    )
    expected = [["feature", "hsw", "spr"], ["AMX", "", "? ran, not passed"], ["AVX2", "✓ 1.5K", "○ never"]]
    assert rows(page, ".features") == [*expected, ["SHA (required)", "", ""]]
    assert page.locator(".features .required code, .features .offered code").all_inner_texts() == [
        "SHA",
        "F16C",
    ]
    page.fill("#filter", "spr")
    assert page.locator(".features .required code, .features .offered code").all_inner_texts() == [
        "SHA",
        "F16C",
    ]


def test_an_axiss_cases_against_its_values(page, show):
    def target(name, *cases):
        return cell(axes={"any": name}, evidence=evidence(axis="any", cases=cases))

    model = replace(PASS, name="a.mlir")
    refused = replace(model, message="refused, as expected: needs bf16")
    show([target("1.0+INT", refused, FAIL), target("1.0+FP", model)])
    assert rows(page, ".checks") == [
        ["input", "1.0+INT", "1.0+FP"],
        ["a.mlir", "✓ refused, as expected", "✓ accepted"],
        ["f", "✗ failed", ""],
    ]
    assert page.locator(".checks small").all_inner_texts() == ["needs bf16"]


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("SORT spr", ["sort(spr): unproven"]),
        ("suite=gemm,tier=hsw", ["gemm(hsw): passed"]),
        ("tier=sp", []),
        (" suite = gemm  tier= hsw ", ["gemm(hsw): passed"]),
    ],
)
def test_the_filter(page, show, typed, left):
    show(SPARSE)
    page.keyboard.type(f"/{typed}")
    assert tiles(page) == left
    assert page.inner_text("#matches") == f"{len(left)} of 5 cells"
    page.fill("#filter", "")
    page.get_by_role("button", name="1 failed").click()
    assert tiles(page) == ["gemm(skx): failed"]


def test_the_keyboard_alone(page, show):
    show(SPARSE)
    page.locator(".link").last.focus()
    visited = []
    for key in ("Tab", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowUp", "ArrowLeft"):
        page.keyboard.press(key)
        visited.append(focused(page).partition(":")[0])
    assert visited == ["gemm(hsw)", "sort(hsw)", "sort(spr)", "sort(spr)", "gemm(spr)", "gemm(skx)"]
    page.keyboard.press("Enter")
    assert page.inner_text("dialog h2") == "gemm(skx)"
    page.keyboard.press("Escape")
    assert not page.is_visible("dialog")
    assert focused(page) == "gemm(skx): failed"
    assert page.locator('.tile[tabindex="0"]').count() == 1


def test_waivers_and_the_gates_own_blockers_show(page, show):
    blocker = Blocker(subject="tier=hsw", kind="expired", reason="its waiver ended", remedy="remove it")
    use = WaiverUse(waiver=WAIVER, expired=False, waives=("gemm(spr)",))
    show([replace(cell("failed"), waiver=WAIVER)], blockers=[blocker], waivers=[use])
    assert tiles(page) == ["gemm(spr): failed, waived"]
    assert "tier=spr, until 2030-01-31: a known fault. It waives gemm(spr)." in page.inner_text("main")
    assert page.locator(".blockers p").all_inner_texts() == [
        "tier=hswShow the waivers",
        "its waiver ended",
        "To clear it: remove it",
        "Then: proofmatrix gate",
    ]
    assert page.inner_text("#headline") == "1 cell: 1 failed (1 waived)"


def test_hostile_text_stays_text(page, show):
    show([hostile_cell()])
    assert rows(page, ".features")[1][0] == rows(page, ".checks")[1][0] == HOSTILE_SHOWN
    page.locator(".cells .tile").click()
    assert page.inner_text("dialog h2") == f"gemm({HOSTILE_SHOWN})"
    assert page.locator(".cases code").all_inner_texts() == [HOSTILE_SHOWN] * 2
    assert page.inner_text(".log") == f"::error::first\n{HOSTILE_SHOWN}"
    assert page.locator("script:not([type])").count() == 1


def test_a_large_page_draws_in_batches_and_says_what_it_leaves_out(page, show, monkeypatch):
    monkeypatch.setattr(page_module, "_FULL_DETAIL_BYTES", 0)
    cases = (*[PASS] * 30, FAIL)
    show([*(on("hsw", suite=f"s{n}") for n in range(300)), on("hsw", "failed", "last", cases=cases)])
    assert len(tiles(page)) == 200
    page.get_by_role("button", name="Show more (101 left)").click()
    assert len(tiles(page)) == 301
    page.get_by_label("last(hsw)").click()
    assert page.locator(".cases code").all_inner_texts() == ["f", *["t"] * 10]
    assert "20 more are in the record" in page.inner_text("dialog")


def test_a_page_of_no_cells(page, show):
    show([])
    assert page.inner_text("#headline") == "No cells"
