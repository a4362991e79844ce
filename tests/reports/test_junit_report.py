import io
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from orchestrator.model import Case, CaseStatus, Evidence, Fingerprint, Record, Verdict
from orchestrator.reports import write_reports
from orchestrator.reports.junit import write_junit
from orchestrator.reports.text import visible
from orchestrator.results.junit import read_cases
from orchestrator.results.store import Store

PASS = Case(name="t", status=CaseStatus.PASSED)
SKIP = Case(name="s", status=CaseStatus.SKIPPED)
FAIL = Case(name="f", status=CaseStatus.FAILED)
ANY_TEXT = st.text(st.characters(exclude_categories=[]) | st.sampled_from('<>&"\r\n\t\x1b]\ud800\uffff'))


def record(verdict="passed", slug="gemm-spr", **fields):
    stamp = {"fingerprint": Fingerprint(keys="", inputs=""), "started": "2026-12-25T12:00:00Z"}
    return Record(
        id="gemm(spr)", slug=slug, suite="gemm", axes={}, verdict=Verdict(verdict), **stamp, **fields
    )


def evidence(verdict="passed", **fields):
    return (Evidence(axis="tier", verdict=Verdict(verdict), **fields),)


def report(*records):
    out = io.BytesIO()
    write_junit(records, out)
    return etree.fromstring(out.getvalue())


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
    root = report(record(cases=(replace(PASS, classname="c"),), evidence=proof, facts={"image": "debian"}))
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
        ("failed", (FAIL,), evidence("unproven"), [("evidence", "failure")]),
        ("unproven", (SKIP,), (), [("evidence", "failure")]),
        ("unproven", (SKIP,), evidence(), [("evidence", "failure")]),
        ("unavailable", (), (), [("cell", "skipped")]),
        ("unavailable", (SKIP,), (), [("cell", "skipped")]),
        ("error", (FAIL,), (), [("cell", "error")]),
        ("error", (PASS,), evidence("error"), [("evidence", "error")]),
    ],
)
def test_the_verdict_shows_whatever_the_cases_say(verdict, cases, proof, added):
    assert shown(report(record(verdict, cases=cases, evidence=proof)))[len(cases) :] == added


@pytest.mark.parametrize("verdict", ["failed", "unproven"])
def test_an_added_case_has_the_reason_and_the_log(verdict):
    failure = report(record(verdict, reason="why", log_tail="one\r\ntwo")).find(".//failure")
    assert failure.get("message") == "why"
    assert failure.text.endswith("one\ntwo")


def test_totals_count_what_is_written():
    cases = tuple(Case(name=status, status=status, message=f"as {status}") for status in CaseStatus)
    root = report(record("failed", cases=cases, seconds=1.5), record("error", seconds=1e-05))
    assert [root.get(key) for key in ("tests", "failures", "errors", "time")] == ["7", "1", "2", "1.500"]
    assert [root[0].get(key) for key in ("tests", "failures", "errors", "skipped")] == ["6", "1", "1", "3"]
    assert [skip.get("message") for skip in root.iter("skipped")] == ["as skipped", "as notrun", "as xfailed"]


def test_no_two_cases_share_a_name_and_ours_keep_theirs():
    cases = tuple(replace(PASS, name=name) for name in ["a", "a (2)", "a", "a (3)", "evidence"])
    names = [name for name, _ in shown(report(record(cases=cases, evidence=evidence())))]
    assert names == ["a", "a (2)", "a (3)", "a (3) (2)", "evidence (2)", "evidence"]


@given(ANY_TEXT)
def test_any_text_stays_text(text):
    case = Case(name=text, classname=text, status=CaseStatus.FAILED, message=text, detail=text)
    root = report(replace(record("failed", reason=text, cases=(case,)), id=text))
    failure = root.find(".//failure")
    places = {root[0].get("name"), properties(root)["reason"], failure.get("message"), shown(root)[0][0]}
    assert places == {visible(text)}
    assert (failure.text or "") == visible(text.replace("\r\n", "\n"))


def test_visible():
    assert visible("é𒍺\n\t\x1b\r\0\x9b\udcff\ud800\uffff") == "é𒍺\n\t" + r"\x1b\x0d\x00\x9b\xff\ud800\uffff"


def test_the_report_covers_the_folder_and_is_the_same_anywhere(tmp_path):
    records = [record(slug="a", cases=(PASS,)), record("failed", slug="c")]
    written = []
    for name, ordered in (("one", records), ("two", records[::-1])):
        store = Store(tmp_path / name)
        for each in ordered:
            store.write(each)
        store.reset("b")
        (store.cell_folder("b") / "result.json").write_text("{")
        write_reports(store)
        written.append((store.folder / "junit.xml").read_bytes())
    assert written[0] == written[1]
    root = etree.fromstring(written[0])
    assert shown(root) == [("t", "passed"), ("cell", "error"), ("cell", "failure")]
    assert properties(root[1])["reason"].startswith("cells/b/result.json: not JSON")


def test_the_report_is_valid_and_keeps_every_case(shared_data, tmp_path):
    folder = shared_data / "junit"
    schema = etree.XMLSchema(etree.parse(folder / "junit-10.xsd"))
    store = Store(tmp_path)
    write_reports(store)
    schema.assertValid(etree.parse(tmp_path / "junit.xml"))
    names = ["astral-unicode", "jest", "multi-result", "surefire-pulsar-merged"]
    cases = tuple(case for name in names for case in read_cases(folder / f"{name}.xml"))
    cases += tuple(Case(name="x", status=status) for status in CaseStatus)
    for verdict in Verdict:
        store.write(
            record(verdict, slug=verdict, cases=cases, evidence=evidence(verdict), seconds=12345.6789)
        )
    store.cell_folder("damaged").mkdir()
    (store.cell_folder("damaged") / "result.json").touch()
    write_reports(store)
    schema.assertValid(etree.parse(tmp_path / "junit.xml"))
    assert len(read_cases(tmp_path / "junit.xml")) == 5 * (len(cases) + 1) + 1
