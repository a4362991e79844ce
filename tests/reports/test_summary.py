from dataclasses import replace

from lxml import html
from markdown_it import MarkdownIt

from orchestrator.gate.decision import Blocker, WaiverUse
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
    write,
)


def rendered(folder):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return html.fromstring(markdown.render((folder / "summary.md").read_text(encoding="utf-8")))


def grid(root):
    """Each row's words, without the signs."""
    rows = [[place.text_content() for place in row] for row in root.iter("tr")]
    return [[words.encode("ascii", "ignore").decode().strip() for words in row] for row in rows]


def test_failures_come_first(tmp_path):
    standings = [
        cell(suite="a", axes={"tier": "hsw"}, evidence=evidence(summary="AVX2 9")),
        replace(cell(suite="a"), flaky=True),
        cell("unavailable", suite="b", axes={"tier": "hsw"}),
        cell("failed", suite="c", cases=(PASS, replace(FAIL, message="1 != 2")), log_tail="last words"),
    ]
    root = rendered(write(tmp_path, standings))
    assert [title.text.split(":")[0] for title in root.iter("h3")] == [
        "c(spr)",
        "b(hsw)",
        "a(spr)",
        "By tier",
    ]
    assert [code.text for code in root.iter("code")][:3] == [
        "| failed: f: 1 != 2\n",
        "| last words\n",
        "proofmatrix run 'c(spr)'\n",
    ]
    assert grid(root) == [
        ["suite", "hsw", "spr"],
        ["c", "", "failed"],
        ["b", "unavailable", ""],
        ["a", "passedAVX2 9", "flaky"],
    ]


def test_the_axis_with_evidence_gives_the_columns_and_long_values_give_rows(tmp_path):
    crossed = [cell(axes={"cc": cc, "tier": "spr"}, evidence=evidence()) for cc in ("gcc", "clang")]
    long = [cell(suite="m", axes={"target": letter * 60}) for letter in "ab"]
    listed = [*crossed, *long, cell(suite="lint", axes={})]
    ranked = [replace(each, ranks=(n,) * (1 + len(each.axes))) for n, each in enumerate(listed)]
    assert grid(rendered(write(tmp_path, ranked[::-1]))) == [
        *(["suite", "spr"], ["gemm (gcc)", "passed"], ["gemm (clang)", "passed"]),
        *(["target", "m"], ["a" * 60, "passed"], ["b" * 60, "passed"]),
        *(["suite", "verdict"], ["lint", "passed"]),
    ]


def test_a_stale_pass_is_not_green(tmp_path):
    green = cell(cases=(PASS,), evidence=evidence(summary="AVX2 9"))
    root = rendered(write(tmp_path, [stale(green), missing(cell(axes={"tier": "srf"}))]))
    assert grid(root)[1] == ["gemm", "stale", "missing"]
    assert "passed" not in root.text_content()
    assert "AVX2" not in root.text_content()


def test_waivers_and_the_gates_own_blockers_show(tmp_path):
    blocker = Blocker(subject="gemm", kind="uncovered", reason="2 sets never ran\nA\nB", remedy="add a cell")
    uses = [WaiverUse(waiver=WAIVER, expired=False, waives=waives) for waives in (("gemm(spr)",), ())]
    root = rendered(
        write(tmp_path, [replace(cell("failed"), waiver=WAIVER)], blockers=[blocker], waivers=uses)
    )
    assert root.findtext("h1") == "The gate is blocked: 1 suite has code that never ran"
    assert [item.text_content().split("\n")[0] for item in root.iter("li")] == [
        *("uncovered gemm: 2 sets never ran", "A", "B", "To clear: add a cell"),
        "For tier=spr, until 2030-01-31: a known fault. It waives gemm(spr).",
        "For tier=spr, until 2030-01-31: a known fault. It waives nothing.",
    ]
    assert grid(root)[1] == ["gemm", "failed, waived"]


def test_hostile_text_stays_text(tmp_path):
    root = rendered(write(tmp_path, [hostile_cell()]))
    ours = "div h1 h2 h3 p pre code details summary table thead tbody tr th td br sub"
    assert {element.tag for element in root.iter()} <= set(ours.split())
    assert HOSTILE_SHOWN in [place.text for place in root.iter("th", "td")]
    assert HOSTILE_SHOWN.startswith(root.findtext(".//sub").removesuffix("..."))
    reason, log, _ = (code.text for code in root.iter("code"))
    assert f"| failed: {HOSTILE_SHOWN}: {HOSTILE_SHOWN}\n" in reason
    assert log == f"| ::error::first\n| {HOSTILE_SHOWN}\n"
    assert f"Waived until 2030-01-31: {HOSTILE_SHOWN}" in [each.text for each in root.iter("p")]
    lines = (tmp_path / "summary.md").read_text(encoding="utf-8").splitlines()
    assert not [line for line in lines if line.lstrip().startswith("::") or "\x1b" in line]


def test_a_huge_matrix_fits_and_keeps_its_failures(tmp_path):
    def at(n):
        return {"tier": str(n % 4), "row": f"{n // 4:04}" + "é" * 500}

    passes = [cell(axes=at(n)) for n in range(4000)]
    noisy = [cell("unproven", axes=at(n), log_tail=("é" * 400 + "\n") * 40) for n in range(4000, 4200)]
    uses = [WaiverUse(waiver=replace(WAIVER, reason="é" * 900), expired=False, waives=())] * 200
    write(tmp_path, [*passes, *noisy, cell("failed", suite="last", axes=at(0))], waivers=uses)
    written = (tmp_path / "summary.md").read_bytes()
    assert 900_000 < len(written) <= 1 << 20
    text = written.decode()
    assert text.partition("### ")[2].startswith("last(0, ")
    assert text.partition("| --- |\n")[2].startswith("| last (")
    assert text.count("Left out to fit GitHub's size limit") == 3
