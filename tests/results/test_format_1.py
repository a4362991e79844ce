"""Records of format 1 open whole. Commit f8fb4ee wrote the samples, and its own answers lie beside them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.model.records import RULES
from orchestrator.results.records import DamagedRecord, dump_record, load_record
from orchestrator.results.store import Store

SAMPLES = Path(__file__).parent / "samples" / "format-1"
RECORDS = sorted(SAMPLES.glob("results/cells/*/result.json"))


@pytest.fixture
def project(host_project):
    """The gate reads nothing of a record from older rules, so these are given today's rules."""
    shutil.copytree(SAMPLES / "project", host_project.root, dirs_exist_ok=True)
    shutil.copytree(SAMPLES / "results", host_project.results)
    for path in RECORDS:
        Store(host_project.results).write(replace(load_record(path), rules=RULES))
    return host_project


def test_the_gate_finds_in_them_what_their_own_release_did(project):
    released = json.loads((SAMPLES / "gate.json").read_text())
    decision = json.loads(project.call("gate", "--json", expect=1))
    # Only 42% of add_avx2 ran, which that release gave as a note.
    released["uncovered"]["kernels"].insert(1, "add_avx2")
    assert decision["uncovered"] == released["uncovered"]
    assert {cell["id"]: cell["evidence"] for cell in decision["cells"]} == released["evidence"]


def test_their_files_of_kernels_give_the_table_that_their_own_release_did(project):
    released = json.loads((SAMPLES / "coverage.json").read_text())
    rows = json.loads(project.call("coverage", "--json", expect=0))
    assert [{key: row[key] for key in released[0]} for row in rows] == released


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.parent.name)
def test_a_converted_record_can_be_stored_again(path, tmp_path):
    (tmp_path / "result.json").write_bytes(dump_record(load_record(path)))
    assert load_record(tmp_path / "result.json") == load_record(path)


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ('"required"', '"other"', r"`required` - at `\$.evidence\[0\]`"),
        ('"met": true', '"met": 1', r"needs\[\d+\].met"),
    ],
)
def test_a_record_whose_lists_are_damaged_does_not_open(tmp_path, old, new, place):
    (tmp_path / "result.json").write_text(RECORDS[0].read_text().replace(old, new))
    with pytest.raises(DamagedRecord, match=place):
        load_record(tmp_path / "result.json")
