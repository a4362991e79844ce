import gc
import json
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from orchestrator.inputs.project import Project, fingerprint
from orchestrator.matrix import load_matrix
from orchestrator.model import Case, CaseStatus, Record, Verdict
from orchestrator.model.records import RULES
from orchestrator.reports import release
from orchestrator.results.records import DamagedRecord, dump_record, load_record
from orchestrator.results.store import Store
from orchestrator.support.text import visible
from tests.reports.standings import PASS, cell, write

REPORTS = ("junit.xml", "report.html", "summary.md")
ELEMENTS = {"passed": "passed", "failed": "failure", "error": "error"}
CASES = st.lists(
    st.builds(
        Case,
        name=st.text("ab<|\x1b\udcff", max_size=2),
        classname=st.sampled_from(["", "c", "]]>"]),
        status=st.sampled_from(CaseStatus),
        seconds=st.floats(0, 1e6),
        message=st.text(max_size=3),
        detail=st.text(max_size=3),
        crashed=st.booleans(),
    ),
    max_size=6,
).map(tuple)


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    path = tmp_path_factory.mktemp("project") / "matrix.toml"
    path.write_text("axes.n = [10, 9, 1]\n[suite.s]\nover = 'n'\nrun = 'true'\n")
    return load_matrix(path)


def keep(matrix, folder, number, verdict, cases):
    planned = matrix.cells[number]
    inputs = Project(matrix.root, matrix.path, matrix.results_folder()).inputs(None)
    names = {name: getattr(planned, name) for name in ("id", "slug", "suite", "axes")}
    stamp = {"fingerprint": fingerprint(planned, inputs), "started": "2030-01-01T00:00:00Z"}
    Store(folder).write(Record(verdict=verdict, cases=cases, rules=RULES, **names, **stamp))


def merged(matrix, folders):
    release.report(matrix, matrix.results_folder(), folders)
    return [(matrix.results_folder() / name).read_bytes() for name in REPORTS]


def result_of(element):
    return element[0].tag if len(element) else "passed"


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("xy"), CASES), min_size=3, max_size=3))
def test_cases_in_equal_cases_out(matrix, placed):
    with tempfile.TemporaryDirectory() as name:
        for number, (machine, cases) in enumerate(placed):
            keep(matrix, Path(name, machine), number, Verdict.PASSED, cases)
        xml, html, _ = merged(matrix, [Path(name)])
    suites = {suite.get("name"): suite.findall("testcase") for suite in etree.fromstring(xml)}
    blocks = [json.loads(block.text) for block in etree.HTML(html).xpath("//script[@class]")]
    pages = {brief["id"]: details for brief, details in zip(blocks[:-1:2], blocks[1::2], strict=True)}
    for planned, (_, cases) in zip(matrix.cells, placed, strict=True):
        written, page = suites[planned.id], pages[planned.id]
        assert list(map(result_of, written)) == [ELEMENTS.get(case.status, "skipped") for case in cases]
        assert [out.get("name").partition(" (")[0] for out in written] == [visible(c.name) for c in cases]
        assert len({(out.get("classname"), out.get("name")) for out in written}) == len(cases)
        on_page = [(row[0], row[1]) for row in page["cases"]] + [(n, "passed") for n in page["passedNames"]]
        assert Counter(on_page) == Counter((case.full_name, case.status) for case in cases)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([*Verdict, None]), CASES), min_size=2, max_size=5),
    st.data(),
)
def test_neither_the_order_nor_the_names_of_the_folders_matter(matrix, runs, data):
    written = []
    for ordered in (runs, data.draw(st.permutations(runs))):
        with tempfile.TemporaryDirectory() as name:
            folders = [Path(name, str(n)) for n in range(len(runs))]
            for folder, (number, verdict, cases) in zip(folders, ordered, strict=True):
                keep(matrix, folder, number, verdict or Verdict.PASSED, cases)
                if verdict is None:
                    next(folder.glob("cells/*/result.json")).write_text("{")
            written.append(merged(matrix, folders))
    assert written[0] == written[1]


def test_the_grid_keeps_the_order_of_the_matrix(matrix, tmp_path):
    assert b"| suite | 10 | 9 | 1 |" in merged(matrix, [tmp_path])[2]


def test_earlier_cells_cases_are_let_go(tmp_path):
    def standings():
        for n in range(6):
            yield cell("failed", axes={"n": str(n)}, cases=(Case(name="held", status=CaseStatus.FAILED),))
        held.extend(each for each in gc.get_objects() if type(each) is Case and each.name == "held")

    held = []
    write(tmp_path, standings())
    assert len(held) == 1


@given(CASES)
def test_a_record_reads_back_as_it_was(tmp_path_factory, cases):
    path = tmp_path_factory.getbasetemp() / "record.json"
    path.write_bytes(dump_record(record := cell(cases=cases).record))
    assert load_record(path) == record


@pytest.mark.parametrize(
    "wrong",
    [
        *("text", None, ["name", "status"], {"status": "passed"}, {"name": "a"}, {"name": "a", "status": []}),
        *({"name": "a", "status": "passed", "seconds": bad} for bad in (-1.0, 1e13, float("nan"), True, "1")),
        *({"name": "a", "status": "passed", key: 0} for key in ("name", "classname", "message", "crashed")),
    ],
)
def test_the_fast_reader_lets_no_wrong_case_by(tmp_path, wrong):
    data = json.loads(dump_record(cell(cases=(PASS,)).record))
    data["cases"] += [wrong, data["cases"][0]]
    (tmp_path / "result.json").write_text(json.dumps(data))
    with pytest.raises(DamagedRecord, match=r"cases\[1\]"):
        load_record(tmp_path / "result.json")
