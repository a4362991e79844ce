import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from orchestrator.gate.decision import Blocker, WaiverUse
from orchestrator.gate.standing import State
from orchestrator.model import Case, CaseStatus, Verdict
from orchestrator.support.text import visible
from orchestrator.testreports.reading import read_report
from tests.reports.standings import (
    FAIL,
    HOSTILE_SHOWN,
    PASS,
    SKIP,
    WAIVER,
    cell,
    evidence,
    hostile_cell,
    missing,
    stale,
    write,
)

ANY_TEXT = st.text(st.characters(exclude_categories=[]) | st.sampled_from('<>&"\r\n\t\x1b]\ud800\uffff'))
UNCOVERED = Blocker(subject="gemm", kind="uncovered", reason="AMX_INT8 never ran", remedy="add a cell")
WAIVER_USE = WaiverUse(waiver=WAIVER, expired=False, waives=("gemm(spr)",))


def report(*standings, **options):
    with tempfile.TemporaryDirectory() as folder:
        return etree.parse(write(Path(folder), standings, **options) / "junit.xml").getroot()


def shown(root):
    return [(case.get("name"), case[0].tag if len(case) else "passed") for case in root.iter("testcase")]


def properties(root):
    return {each.get("name"): each.get("value") for each in root.iter("property")}


def test_a_passed_cell():
    proof = evidence(
        summary="TDPBUSD 64",
        witnesses={"TDPBUSD": 64},
        facts={"engine": "bochs", "image": "guest"},
        cases=(replace(PASS, name="model"),),
    )
    root = report(cell(cases=(replace(PASS, classname="c"),), evidence=proof, facts={"image": "debian"}))
    assert root[0].get("name") == "gemm(spr)"
    assert shown(root) == [("t", "passed"), ("model", "passed"), ("evidence", "passed")]
    assert [case.get("classname") for case in root.iter("testcase")] == ["gemm(spr).c", *["gemm(spr)"] * 2]
    assert properties(root) == {
        "verdict": "passed",
        "reason": "",
        "witness.TDPBUSD": "64",
        "evidence": "TDPBUSD 64",
        "image": "debian",
        "engine": "bochs",
        "tier.image": "guest",
    }


@pytest.mark.parametrize(
    ("verdict", "cases", "proof", "added"),
    [
        ("passed", (PASS,), (), []),
        ("failed", (FAIL,), (), []),
        ("failed", (PASS,), (), [("cell", "failure")]),
        ("failed", (PASS,), evidence(), [("evidence", "passed"), ("cell", "failure")]),
        ("failed", (PASS,), evidence("failed"), [("evidence", "failure")]),
        ("failed", (FAIL,), evidence("unproven"), []),
        ("failed", (FAIL,), evidence("failed"), []),
        ("failed", (FAIL,), evidence(), [("evidence", "passed")]),
        ("unproven", (SKIP,), (), [("evidence", "failure")]),
        ("unproven", (SKIP,), evidence(), [("evidence", "failure")]),
        ("unavailable", (), (), [("cell", "skipped")]),
        ("unavailable", (SKIP,), (), [("cell", "skipped")]),
        ("error", (FAIL,), (), [("cell", "error")]),
        ("error", (PASS,), evidence("error"), [("evidence", "error")]),
    ],
)
def test_the_verdict_shows_whatever_the_cases_say(verdict, cases, proof, added):
    assert shown(report(cell(verdict, cases=cases, evidence=proof)))[len(cases) :] == added


@pytest.mark.parametrize("verdict", ["failed", "unproven"])
def test_an_added_case_has_the_reason_and_the_log(verdict):
    failure = report(cell(verdict, reason="why", log_tail="one\r\ntwo")).find(".//failure")
    assert failure.get("message") == "why"
    assert failure.text.endswith("one\ntwo")


def test_totals_count_what_is_written():
    cases = tuple(Case(name=status, status=status, message=f"as {status}") for status in CaseStatus)
    root = report(cell("failed", cases=cases, seconds=1.5), cell("error", seconds=1e-05))
    assert [root.get(key) for key in ("tests", "failures", "errors", "time")] == ["7", "1", "2", "1.500"]
    assert [root[0].get(key) for key in ("tests", "failures", "errors", "skipped")] == ["6", "1", "1", "3"]
    assert [skip.get("message") for skip in root.iter("skipped")] == ["as skipped", "as notrun", "as xfailed"]


def test_no_two_cases_share_a_name_and_ours_keep_theirs():
    cases = tuple(replace(PASS, name=name) for name in ["a", "a (2)", "a", "a (3)", "evidence"])
    names = [name for name, _ in shown(report(cell(cases=cases, evidence=evidence())))]
    assert names == ["a", "a (2)", "a (3)", "a (3) (2)", "evidence (2)", "evidence"]


@given(ANY_TEXT)
def test_any_text_stays_text(text):
    case = Case(name=text, classname=text, status=CaseStatus.FAILED, message=text, detail=text)
    root = report(cell("failed", suite=text, axes={}, reason=text, cases=(case,)))
    failure = root.find(".//failure")
    places = {root[0].get("name")[:-2], properties(root)["reason"], failure.get("message"), shown(root)[0][0]}
    assert places == {visible(text)}
    assert (failure.text or "") == visible(text.replace("\r\n", "\n"))


def test_visible():
    assert visible("é𒍺\n\t\x1b\r\0\x9b\udcff\ud800\uffff") == "é𒍺\n\t" + r"\x1b\x0d\x00\x9b\xff\ud800\uffff"


def test_hostile_names_and_logs_stay_text():
    root = report(hostile_cell(), cell("error", log_tail=hostile_cell().record.log_tail))
    assert shown(root)[0] == (HOSTILE_SHOWN, "failure")
    assert root.find(".//error").text == f"::error::first\n{HOSTILE_SHOWN}"


def test_a_record_that_does_not_count_shows_no_pass():
    green = cell(cases=(PASS,), evidence=evidence(witnesses={"AVX2": 9}))
    stray, damaged = replace(stale(green), planned=False), replace(green, state=State.DAMAGED)
    root = report(stale(green), missing(green), damaged, stray)
    assert shown(root) == [("cell", "failure"), ("cell", "failure"), ("cell", "error"), ("cell", "skipped")]
    assert properties(root[0]) == {"verdict": "stale", "reason": "its inputs changed"}
    assert [properties(suite)["verdict"] for suite in root[1:]] == ["missing", "damaged", "stale"]


def test_a_waived_failure_is_still_a_failure_and_a_flaky_pass_is_marked():
    waived = replace(cell("failed", cases=(FAIL,)), waiver=WAIVER)
    flaky = replace(cell(cases=(PASS,)), flaky=True, reason="after a retry")
    root = report(waived, flaky, waivers=[WAIVER_USE])
    assert shown(root) == [("f", "failure"), ("t", "passed"), ("waiver: tier=spr", "skipped")]
    assert properties(root[0])["waiver"] == "until 2030-01-31: a known fault"
    assert properties(root[1])["flaky"] == "after a retry"


def test_only_a_report_of_the_whole_plan_fails_for_what_has_not_run():
    standings = (cell(cases=(PASS,)), missing(cell()))
    assert shown(report(*standings, blockers=[UNCOVERED], with_missing=False)) == [("t", "passed")]
    assert shown(report(*standings, blockers=[UNCOVERED]))[1:] == [
        ("cell", "failure"),
        ("uncovered: gemm", "failure"),
    ]


def test_the_report_is_valid_and_keeps_every_case(shared_data, tmp_path):
    folder = shared_data / "junit"
    schema = etree.XMLSchema(etree.parse(folder / "junit-10.xsd"))
    schema.assertValid(report())
    others = (stale(cell()), missing(cell()), replace(cell(), state=State.DAMAGED), hostile_cell())
    schema.assertValid(report(*others, blockers=[UNCOVERED], waivers=[WAIVER_USE]))
    names = ["astral-unicode", "jest", "multi-result", "surefire-pulsar-merged"]
    cases = tuple(case for name in names for case in read_report(folder / f"{name}.xml").cases)
    cases += tuple(Case(name="x", status=status) for status in CaseStatus)
    write(tmp_path, [cell(v, cases=cases, evidence=evidence(v), seconds=12345.6789) for v in Verdict])
    schema.assertValid(etree.parse(tmp_path / "junit.xml"))
    # Each cell has a case for its evidence, but for the failed one, in which a real case already fails.
    assert len(read_report(tmp_path / "junit.xml").cases) == 5 * len(cases) + 4
