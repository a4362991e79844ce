import csv
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from orchestrator.model import CaseStatus
from orchestrator.testreports import decoding
from orchestrator.testreports import report as limits
from orchestrator.testreports.reading import read_report
from orchestrator.testreports.report import UnreadableReport

SAMPLES = Path(__file__).parent / "samples"


def read_cases(path):
    return read_report(path).cases


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "report.xml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_cases(path)

    return read


def suite(body):
    return f'<testsuite name="s" tests="99">{body}</testsuite>'


def outcomes(cases):
    return {case.name: case.status + ("!" if case.crashed else "") for case in cases}


def test_other_peoples_reports_give_the_expected_counts(shared_data):
    folder = shared_data / "junit"
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert {row["file"] for row in rows} == {path.name for path in folder.glob("*.xml")}
    for row in rows:
        if row["cases"] == "refuse":
            with pytest.raises(UnreadableReport, match=r"^line \d+: "):
                read_cases(folder / row["file"])
            continue
        cases = read_cases(folder / row["file"])
        seen = Counter(case.status for case in cases)
        counts = [len(cases), seen["failed"], seen["error"], seen["skipped"], seen["notrun"]]
        assert [row["file"], *map(str, counts)] == list(row.values())
        assert not any(case.crashed for case in cases)


CTEST_CRASHES = ["SEGV", "ILL", "ABRT", "FPE", "KILL", "BUS", "INT", "TERM", "TRAP", "slow", "noexec"]
CTEST = {
    **dict.fromkeys(CTEST_CRASHES, "failed!"),
    **dict.fromkeys(["missing", "req", "wd"], "error!"),
    "ok": "passed",
    "re": "failed",
    "skip": "skipped",
    "skipre": "skipped",
    "dis": "notrun",
    "dep": "notrun",
}


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("ctest-3.31.xml", CTEST | {"bad": "failed"}),
        # It writes a plain failure exactly as it writes a crash.
        ("ctest-3.25.xml", CTEST | {"bad": "failed!"}),
        (
            "lit.xml",
            {
                "bad.t": "failed",
                "miss.t": "failed!",
                "segv.t": "failed!",
                "slow.t": "failed!",
                "un.t": "skipped",
            },
        ),
        ("pytest-timeout.xml", {"test_t": "failed!", "(unnamed)": "notrun"}),
        (
            "googletest.xml",
            {"passes": "passed", "fails": "failed", "skips": "skipped", "DISABLED_off": "notrun"},
        ),
        ("catch2.xml", {"passes": "passed", "fails": "failed", "aborts": "error!"}),
    ],
)
def test_reports_that_real_drivers_wrote(sample, expected):
    assert outcomes(read_cases(SAMPLES / sample)) == expected


@pytest.mark.skipif(not shutil.which("ctest"), reason="ctest is not installed")
def test_the_installed_ctest(tmp_path):
    (tmp_path / "CTestTestfile.cmake").write_text(
        'add_test(ok true)\nadd_test(crash sh -c "kill -ILL $$")\nadd_test(missing ./absent)\n'
    )
    subprocess.run(["ctest", "--output-junit", "r.xml"], cwd=tmp_path, capture_output=True, check=False)
    assert outcomes(read_cases(tmp_path / "r.xml")) == {
        "ok": "passed",
        "crash": "failed!",
        "missing": "error!",
    }


def test_the_installed_pytest(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import os, pytest\n"
        "@pytest.fixture\ndef broken(): yield; raise OSError\n"
        "def test_twice(broken): assert 0\n"
        "@pytest.mark.xfail(reason='known')\ndef test_xfail(): assert 0\n"
        "def test_crash(): os.kill(os.getpid(), 9)\n"
    )
    command = [sys.executable, "-m", "pytest", "-n1", "--junitxml=r.xml"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert [(case.name, case.status, case.crashed) for case in read_cases(tmp_path / "r.xml")] == [
        ("test_twice", "failed", False),
        ("test_twice", "error", False),
        ("test_xfail", "skipped", False),
        ("test_crash", "error", True),
    ]


@pytest.mark.parametrize(
    ("attributes", "children", "expected"),
    [
        ('status="run" result="completed"', "", "passed"),
        ("", '<flakyFailure type="x"><system-err>x</system-err></flakyFailure>', "passed"),
        ('status="notrun"', "", "notrun"),
        ('status="disabled"', "", "notrun"),
        ('result="suppressed"', "", "notrun"),
        ('status="never heard of"', "", "notrun"),
        ('status="run" result="skipped"', "", "skipped"),
        ('status="FAILED"', "", "failed"),
        ('status="passed"', "<failure/>", "failed"),
        ("", "<skipped/><failure/>", "failed"),
        ("", '<failure message="Timeout was 3, expected SIGSEGV"/>', "failed"),
        ("", '<failure type="test failure"/>', "failed"),
        ("", '<failure type="test abort"/>', "failed!"),
        ("", '<failure type="test timeout"/>', "failed!"),
        ("", '<error message="exited with error code 139"/>', "error!"),
        ("", "<failure/>" * 200 + '<error type="test abort"/>' + "<failure/>" * 200, "error!"),
    ],
    ids=lambda text: text[:30],
)
def test_the_worst_that_a_case_says_wins(read, attributes, children, expected):
    assert outcomes(read(suite(f'<testcase name="t" {attributes}>{children}</testcase>'))) == {"t": expected}


def test_a_failure_outside_any_case_is_a_case(read):
    assert outcomes(read(suite('<testcase name="t"/><error message="set-up"/>'))) == {
        "t": "passed",
        "s": "error",
    }


def test_namespaces(read):
    report = '<j:testsuite xmlns:j="urn:x"><j:testcase j:name="t"><j:failure/></j:testcase></j:testsuite>'
    assert outcomes(read(report)) == {"t": "failed"}


@pytest.mark.parametrize(
    ("declared", "actual"),
    [
        ("UTF-8", "utf-8-sig"),
        ("UTF-16", "utf-16"),
        ("UTF-16", "utf-16-be"),
        ("UTF-8", "utf-16"),
        ("UTF-16", "utf-8"),
        ("UTF-8", "utf-32"),
        ("ISO-8859-1", "latin-1"),
        ("US-ASCII", "utf-8"),
        ("no-such", "utf-8"),
        ("hex", "utf-8"),
    ],
)
def test_encodings(read, declared, actual):
    report = f'<?xml version="1.0" encoding="{declared}"?>\r\n' + suite('<testcase name="café"/>')
    assert outcomes(read(report.encode(actual))) == {"café": "passed"}


@pytest.mark.parametrize("chunk", [*range(40, 60), 1 << 20])
def test_what_xml_forbids_becomes_visible_wherever_the_pieces_part(read, monkeypatch, chunk):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", chunk)
    text = b"\x1b[1m &#27;&#x0; \xff &#65;&amp;\xc3\xa9 " * 5
    (case,) = read(
        b'\n<?xml version="1.0"?><testsuite><testcase><error>%s</error></testcase></testsuite>' % text
    )
    assert case.detail == (r"\x1b[1m \x1b\x00 \xff A&é " * 5).strip()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0.", 0),
        ("1.7e-05", 1.7e-05),
        ("1,234.5", 1234.5),
        ("0,25", 0.25),
        ("2s", 2),
        ("", 0),
        ("nan", 0),
        ("-1", 0),
    ],
)
def test_times(read, text, seconds):
    assert read(suite(f'<testcase name="t" time="{text}"/>'))[0].seconds == seconds


def test_long_texts_keep_their_head_and_tail(read):
    text = "head" + "x" * 20_000_000 + "tail"
    message = text[:5000] + "tail"
    (case,) = read(suite(f'<testcase name="t"><failure message="{message}">{text}</failure></testcase>'))
    assert case.status is CaseStatus.FAILED
    for kept, limit in ((case.message, 1_100), (case.detail, 8_100)):
        assert kept.startswith("head") and kept.endswith("tail") and "characters left out" in kept
        assert len(kept) < limit


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "line 1: the file is empty"),
        ('\n<?xml version="1.0"?>\n<testsuite>\n<testcase name="a"/>', "line 4: the file is cut short"),
        ("<testsuite><testcase></testsuite>", "line 1: it is not well-formed XML: mismatched tag"),
        ("<testsuite/>\n<testsuite/>", "line 2: it is not well-formed XML"),
        ("<html/>", "line 1: it is not a JUnit report"),
        ('<!DOCTYPE t [\n<!ENTITY a "b">]><testsuite/>', "line 2: it declares an entity"),
        ('<!DOCTYPE t [<!ATTLIST testcase name CDATA "b">]><testsuite/>', "line 1: it declares attributes"),
        ("<testsuite>" * 101, "line 1: elements nest more than 100 deep"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_name_the_line_and_the_cause(read, content, cause):
    with pytest.raises(UnreadableReport, match=f"^{cause}"):
        read(content)


def test_absurd_sizes_are_refused(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.xml").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(UnreadableReport, match="larger than 1 GiB"):
        read_cases(tmp_path / "huge.xml")
    with pytest.raises(UnreadableReport, match="a tag is longer than 16 MiB"):
        read(suite(f'<testcase name="{"x" * (18 << 20)}"/>'))
    monkeypatch.setattr(limits, "MAX_CASES", 2)
    assert len(read(suite("<testcase/>" * 2))) == 2
    with pytest.raises(UnreadableReport, match=r"^line 1: it holds more than 2 cases"):
        read(suite("<testcase/>" * 3))
    with pytest.raises(UnreadableReport, match=r"^line 1: it holds more than 2 cases"):
        read(suite("<j:testcase/>" * 3))


def test_what_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(UnreadableReport, match="not a file"):
        read_cases(tmp_path)
    with pytest.raises(UnreadableReport, match="No such file"):
        read_cases(tmp_path / "absent.xml")


def test_a_ctest_case_in_which_googletest_found_nothing_did_not_run(tmp_path):
    def case(name, *counts):
        said = "\n".join(f"[==========] Running {n} tests from {n} test suites." for n in counts)
        return f'<testcase name="{name}" status="run"><system-out>{said}</system-out></testcase>'

    (tmp_path / "r.xml").write_text(
        f"<testsuite>{case('none', 0)}{case('ten', 10)}{case('some', 0, 1)}</testsuite>"
    )
    assert outcomes(read_cases(tmp_path / "r.xml")) == {"none": "notrun", "ten": "passed", "some": "passed"}
