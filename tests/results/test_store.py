import json
import subprocess
import threading
from dataclasses import fields, replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import BrokenError, UsageError
from orchestrator.model import Case, CaseStatus, Evidence, Fingerprint, Record, Verdict
from orchestrator.results.records import DamagedRecord, dump_record, load_record
from orchestrator.results.store import Store
from orchestrator.units import Coverage, Unit

SAMPLE = Path(__file__).parent / "samples" / "record-v2.json"
RECORD = Record(
    id="gemm(spr, gcc)",
    slug="gemm-spr-gcc",
    suite="gemm",
    axes={"tier": "spr", "compiler": "gcc"},
    verdict=Verdict.FAILED,
    reason="1 case failed: big.tail",
    fingerprint=Fingerprint(keys="aa", inputs="bb"),
    started="2026-12-25T12:00:00Z",
    seconds=1.5,
    cases=(
        Case(name="small", status=CaseStatus.PASSED),
        Case(
            name="tail",
            classname="big",
            status=CaseStatus.FAILED,
            seconds=0.25,
            message="SEGFAULT",
            detail="at tail.c:3",
            crashed=True,
        ),
    ),
    evidence=(
        Evidence(
            axis="tier",
            verdict=Verdict.PASSED,
            summary="TDPBUSD 64",
            witnesses={"TDPBUSD": 64},
            counts={"TDPBUSD": 64, "AMX_INT8": 64},
            facts={"engine": "bochs"},
            cases=(Case(name="extra", status=CaseStatus.XFAILED, message="known"),),
            coverage=Coverage(
                values=("spr",),
                features=(
                    Unit(name="AMX_INT8", ran_at=("spr",)),
                    Unit(name="AMX_BF16"),
                    Unit(name="AMX_INT8", ran_at=("spr",), required=True),
                ),
            ),
        ),
    ),
    facts={"runtime": "docker"},
    log_tail="last line\n",
)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


def test_a_version_1_record_always_opens():
    assert load_record(SAMPLE.with_name("record-v1.json")) == RECORD


def with_keys_of(sample, written):
    """A format may gain keys, which older readers ignore. It may not lose or change one."""
    if isinstance(sample, dict):
        return {key: with_keys_of(value, written[key]) for key, value in sample.items()}
    if isinstance(sample, list):
        return [with_keys_of(*pair) for pair in zip(sample, written, strict=True)]
    return written


def test_records_are_written_in_version_2():
    assert load_record(SAMPLE) == RECORD
    sample = json.loads(SAMPLE.read_text())
    assert with_keys_of(sample, json.loads(dump_record(RECORD))) == sample


def test_every_field_of_a_case_is_stored():
    record = replace(RECORD, cases=(replace(RECORD.cases[1], flaky=True),))
    assert set(json.loads(dump_record(record))["cases"][0]) == {field.name for field in fields(Case)}


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.just("\udcff")))
def test_any_text_comes_back(tmp_path_factory, text):
    store = Store(tmp_path_factory.getbasetemp() / "texts")
    record = replace(RECORD, reason=text, cases=(Case(name=text, status=CaseStatus.ERROR, detail=text),))
    store.write(record)
    assert store.read(record.slug) == record


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 2', '"format": 3', "format 3 is newer than 2; upgrade"),
        ('"format": 2,', "", "states no format"),
        ('"verdict": "failed"', '"verdict": "green"', "value 'green' - at `$.verdict`"),
        ('"crashed": true', '"crashed": 1', "`bool`, got `int` - at `$.cases[1].crashed`"),
        ('{"TDPBUSD": 64}', '{"TDPBUSD": "64"}', "`int`, got `str` - at `$.evidence[0].witnesses"),
        ('"seconds": 1.5', '"seconds": NaN', "`float` >= 0.0 - at `$.seconds`"),
        ('"keys": "aa", ', "", "field `keys` - at `$.fingerprint`"),
        ('"evidence"', '"evident"', "missing required field `evidence`"),
        ('"log_tail"', "", "not JSON"),
        ('"slug": "gemm-spr-gcc"', '"slug": "other"', "whose folder is other"),
    ],
)
def test_a_damaged_record_names_its_file_and_cause(store, old, new, cause):
    store.reset(RECORD.slug)
    path = store.cell_folder(RECORD.slug) / "result.json"
    path.write_text(SAMPLE.read_text().replace(old, new))
    (damage,) = store.records()
    assert isinstance(damage, DamagedRecord)
    assert str(damage).startswith(f"{path}: ")
    assert cause in str(damage)
    assert store.read(RECORD.slug) is None


def test_reading_makes_nothing(store):
    assert (store.read("a"), list(store.records())) == (None, [])
    assert not store.folder.exists()


def test_records_come_in_slug_order(store):
    for slug in "bca":
        store.write(replace(RECORD, slug=slug))
    store.reset("no-record-yet")
    assert [record.slug for record in store.records()] == ["a", "b", "c"]


def test_a_write_that_fails_leaves_the_old_file_and_names_the_cause(store):
    with store.replacing("junit.xml") as out:
        out.write(b"old")
    before = set(store.folder.iterdir())
    with pytest.raises(BrokenError, match="No space left"), store.replacing("junit.xml") as out:
        out.write(b"new")
        Path("/dev/full").write_text("x")
    assert (store.folder / "junit.xml").read_bytes() == b"old"
    assert set(store.folder.iterdir()) == before


def test_reset_keeps_the_record_and_follows_no_link(store, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "keep").touch()
    store.write(RECORD)
    folder = store.cell_folder(RECORD.slug)
    (folder / "files").mkdir()
    (folder / "files/link").symlink_to(outside)
    (folder / "files").chmod(0o500)
    store.reset(RECORD.slug)
    assert [path.name for path in folder.iterdir()] == ["result.json"]
    store.cell_folder("linked").symlink_to(outside)
    with pytest.raises(UsageError, match="is a link"):
        store.reset("linked")
    assert (outside / "keep").exists()


@pytest.mark.parametrize("slug", ["", "..", "a/b"])
def test_a_slug_cannot_leave_the_cells_folder(store, slug):
    with pytest.raises(ValueError, match="not a slug"):
        store.reset(slug)


def test_the_folder_ignores_itself(store, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    store.write(RECORD)
    assert subprocess.check_output(["git", "-C", tmp_path, "status", "--porcelain"]) == b""


def test_a_folder_of_sources_is_refused_and_left_alone(tmp_path):
    (tmp_path / "main.c").touch()
    with pytest.raises(UsageError, match=r"not a results folder: it holds main\.c"):
        Store(tmp_path).write(RECORD)
    assert [path.name for path in tmp_path.iterdir()] == ["main.c"]


def test_a_lock_holds_off_the_same_cell_only(store):
    order = []

    def run(slug):
        with Store(store.folder).lock(slug):
            order.append(slug)

    same, other = (threading.Thread(target=run, args=[slug]) for slug in ("a", "b"))
    with store.lock("a"):
        store.reset("a")
        same.start()
        other.start()
        other.join()
        same.join(0.2)
        order.append("released")
    same.join()
    assert order == ["b", "released", "a"]
