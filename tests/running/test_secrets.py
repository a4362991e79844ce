"""The values of `pass_env` stay out of what is stored."""

import json
import os
import uuid
from dataclasses import replace
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import BrokenError
from orchestrator.matrix import load_matrix
from orchestrator.model import Evidence, Verdict
from orchestrator.reports import release
from orchestrator.running import Options, planning, repeats, run_cells
from orchestrator.runtimes import secrets
from orchestrator.runtimes.secrets import Secrets
from orchestrator.support.progress import Progress
from orchestrator.testreports.report import MESSAGE_CHARACTERS


def holders(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def fail_with(project, message, secret):
    attribute = escape(message, {'"': "&quot;"})
    xml = f'<testsuite><testcase name="a"><failure message="{attribute}"/></testcase></testsuite>'
    project.write("made.txt", xml)
    project.matrix("[suite.s]\npass_env = 'TOKEN'\nrun = 'cp made.txt r.xml'\njunit = 'r.xml'")
    project.run(env={"TOKEN": secret}, expect=1)


def test_a_value_with_quotes_is_masked_in_the_suites_report(host_project):
    fail_with(host_project, """sent {"key": "it's-hunter2"}""", """{"key": "it's-hunter2"}""")
    assert not holders(host_project.results, "hunter2")


def test_a_value_that_a_long_message_cuts_in_two_is_masked(host_project):
    secret, filler = uuid.uuid4().hex, "." * (MESSAGE_CHARACTERS // 2 - 30)
    fail_with(host_project, f"{filler}{secret}{'.' * 500}{secret}{filler}", secret)
    assert "left out" in host_project.record("s")["cases"][0]["message"]
    assert not holders(host_project.results, secret[:20]) + holders(host_project.results, secret[-20:])


class Telling:
    """An axis that keeps and states the passed value, as the tier axis does with GLIBC_TUNABLES."""

    name = "a"

    def __init__(self, *, breaks):
        self.breaks = breaks

    def plan(self, cell, plan, site):
        return replace(plan, after=('echo "$TOKEN" > "$evidence/command"',))

    def judge(self, cell, plan, outcome):
        value = plan.passed_env["TOKEN"]
        if self.breaks:
            error = BrokenError("the tool broke", "try again")
            error.output = value.encode()
            raise error
        sets = ("AVX512F",)
        evidence = Evidence(axis="a", verdict=Verdict.PASSED, facts={"seen": value})
        return evidence.with_features("a", sets, sets)


@pytest.fixture
def run_with(host_project, monkeypatch):
    def run(axis, value):
        monkeypatch.setenv("TOKEN", value)
        for module in (repeats, planning):
            monkeypatch.setattr(module, "axes_of", lambda cell: [axis])
        host_project.write("t.sh", """echo "<testsuite><testcase name='$TOKEN'/></testsuite>" > r.xml""")
        matrix = load_matrix(host_project.matrix("[suite.s]\npass_env='TOKEN'\nrun='sh t.sh'\njunit='r.xml'"))
        options = Options(results=host_project.results, runtime="host")
        return run_cells(
            matrix, matrix.cells, options, Progress(), release.after_run(matrix, options.results)
        ).records[0]

    return run


@pytest.mark.parametrize(("breaks", "verdict"), [(False, "passed"), (True, "error")])
def test_a_value_stays_out_of_the_evidence_even_where_a_tool_breaks(host_project, run_with, breaks, verdict):
    secret = uuid.uuid4().hex
    assert run_with(Telling(breaks=breaks), secret).verdict == verdict
    assert (host_project.results / "cells/s/evidence/command").read_text() == "***\n"
    assert not holders(host_project.results, secret)


def test_a_value_does_not_rename_what_the_gate_compares(run_with):
    (evidence,) = run_with(Telling(breaks=False), "AVX512").evidence
    assert evidence.covered == ("AVX512F",)


def test_a_file_is_masked_across_its_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(secrets, "_CHUNK_BYTES", 5)
    (tmp_path / "f").write_text("a secret, " * 9000)
    Secrets({"A": "secret"}).copy_masked(tmp_path / "f", tmp_path / "masked")
    assert (tmp_path / "masked").read_text() == "a ***, " * 9000


def test_passed_values_stay_out_of_the_results_and_the_cache(any_project, tmp_path):
    any_project.write(
        "t.sh",
        """
        echo "log $TOKEN"
        echo "<testsuite><testcase name='n $TOKEN'><failure message='$TOKEN'/></testcase></testsuite>" > r.xml
    """,
    )
    any_project.matrix(
        "[suite.s]\npass_env = 'TOKEN'\nbuild = 'echo $TOKEN'\nrun = 'sh t.sh'\njunit = 'r.xml'"
    )
    secret = uuid.uuid4().hex
    output = any_project.run(env={"TOKEN": secret, "PROOFMATRIX_CACHE": str(tmp_path / "cache")}, expect=1)
    assert secret not in output
    assert any_project.log("s") == "log ***\n"
    assert any_project.record("s")["cases"][0]["name"] == "n ***"
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ]


@given(st.lists(st.sampled_from([b"secret", b"sec", b"ret", b"secret-two", b"\n", b"x"])), st.integers(1, 13))
def test_a_value_is_masked_however_the_output_is_cut(words, size):
    data = b"".join(words)
    secrets = Secrets({"A": "secret", "B": "secret-two", "SHORT": "x"})
    pieces = [secrets.stream(data[start : start + size]) for start in range(0, len(data), size)]
    assert b"".join(pieces) + secrets.rest() == data.replace(b"secret-two", b"***").replace(b"secret", b"***")


@pytest.mark.parametrize("quote", [repr, ascii, json.dumps, lambda text: repr(json.dumps(text)), os.fsencode])
@pytest.mark.parametrize("secret", ["hunter2\\'é", "hunter2\"'\t/<"])
def test_a_value_is_masked_in_its_escaped_forms(quote, secret):
    shown = f"{quote(f'token={secret}')}"
    for text in (shown, escape(shown, {'"': "&quot;"})):
        assert b"hunter2" not in Secrets({"TOKEN": secret}).masked(text.encode())


def test_no_file_reaches_the_results_unmasked(host_project, run_with):
    """An interrupt may come at any moment, such as this one, at which an axis judges."""

    class Looking(Telling):
        def judge(self, cell, plan, outcome):
            self.found = [holders(folder, secret) for folder in (outcome.files, host_project.results)]
            return super().judge(cell, plan, outcome)

    secret = uuid.uuid4().hex
    run_with(axis := Looking(breaks=False), secret)
    assert [len(paths) for paths in axis.found] == [1, 0]


def test_artifacts_are_masked_and_a_binary_one_keeps_its_length(host_project):
    run = 'echo $TOKEN > text; printf "\\0$TOKEN." > binary'
    host_project.matrix(f"[suite.s]\npass_env = 'TOKEN'\nartifacts = ['text', 'binary']\nrun = '{run}'")
    host_project.run(env={"TOKEN": "hunter2"})
    kept = {path.name: path.read_bytes() for path in (host_project.results / "cells/s/files").iterdir()}
    assert kept == {"text": b"***\n", "binary": b"\0*******."}
