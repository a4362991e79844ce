"""The gate and `coverage`, on records whose units are written here. They know nothing of chips."""

import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from orchestrator.model import Evidence, Verdict
from orchestrator.results import details
from orchestrator.results.store import Store
from orchestrator.units import Coverage, Unit
from tests.needs import require_program

MATRIX = "axes.n = [8, 16]\n[suite.s]\nover = 'n'\ninputs = ['k.c']\nrun = ':'\n"
LIBRARY = "build/libk.so"


def waiver(more, cells="s"):
    return f"[[gate.waiver]]\ncells = '{cells}'\nreason = 'known'\nuntil = 2999-01-01\n{more}\n"


@pytest.fixture
def project(host_project):
    host_project.write("k.c", "int a;\nint b;\nint c;\nint d;\n")
    host_project.matrix(MATRIX)
    host_project.run()
    return host_project


def give(
    project,
    value,
    *units,
    verdict=Verdict.PASSED,
    features=(),
    machine="",
    everywhere=False,
    notes=(),
    **more,
):
    store = Store(project.results)
    record = store.read(f"s-{value}")
    coverage = Coverage(
        noun="shader" if everywhere else "kernel",
        values=(str(value),),
        machine=machine,
        units=units,
        features=features,
        everywhere=everywhere,
        sources=("/project/k.c", "/usr/src/absent.c"),
        **more,
    )
    coverage = details.keep(coverage, store.cell_folder(record.slug) / "evidence")
    evidence = Evidence(axis="n", verdict=verdict, coverage=coverage, notes=notes)
    store.write(replace(record, verdict=verdict, evidence=(evidence,)))


def feature(name, *, at=None, suits="16", file=LIBRARY, **fields):
    ran_at, could_run_at = (str(at),) if at else (), (suits,) if suits else ()
    return Unit(file=file, name=name, ran_at=ran_at, could_run_at=could_run_at, required=True, **fields)


def kernel(name, needs="WIDE", **fields):
    return feature(name, sets=(needs,), **fields)


def reasons(project, expect=1):
    return [
        blocker["reason"] for blocker in json.loads(project.call("gate", "--json", expect=expect))["blockers"]
    ]


def test_a_kernel_must_run_in_a_passing_cell_of_its_own_machine(project):
    give(project, 8, kernel("add", at=8), kernel("sub"))
    assert reasons(project) == [
        f"no fresh, passing cell ran a kernel of {LIBRARY}: sub (WIDE; 16 can run it)"
    ]
    give(project, 16, kernel("sub", at=16), verdict=Verdict.UNPROVEN)
    assert "sub" in reasons(project)[-1]
    give(project, 16, kernel("sub", at=16), machine="other")
    assert "sub" in reasons(project)[-1]
    give(project, 16, kernel("add"), kernel("sub", at=16))
    assert reasons(project, expect=0) == []


def test_a_set_covers_only_the_file_in_which_it_ran(project):
    give(project, 8, features=(feature("WIDE"), Unit(name="WIDE", ran_at=("8",))))
    give(project, 16, features=(feature("WIDE", file="other.so", at=16),))
    assert reasons(project) == [f"no fresh, passing cell executed WIDE in {LIBRARY}"]
    give(project, 16, features=(feature("WIDE", at=16),))
    assert reasons(project, expect=0) == []


def test_a_set_of_one_architecture_does_not_cover_its_namesake_on_another(project):
    give(project, 8, features=(feature("AES", at=8),), machine="amd64")
    give(project, 16, features=(feature("AES"),), machine="arm64")
    assert reasons(project) == [f"no fresh, passing cell executed AES (arm64) in {LIBRARY}"]
    give(project, 16, features=(feature("AES", at=16),), machine="arm64")
    assert reasons(project, expect=0) == []


def test_waiving_a_set_that_never_ran_on_one_machine_leaves_the_dead_kernels_of_another(project):
    project.matrix(MATRIX + waiver("features = 'AES'"))
    give(project, 8, kernel("dead", "AES"), features=(feature("AES", at=8),), machine="amd64")
    give(project, 16, kernel("absent", "AES"), features=(feature("AES"),), machine="arm64")
    (reason,) = reasons(project)
    assert ("dead" in reason, "absent" in reason) == (True, False)


def test_a_waiver_excuses_only_the_features_that_it_names(project):
    kernels = kernel("old_dot", "FMA4", suits=""), kernel("ns::add<4>"), kernel("sub")
    give(project, 8, *kernels, features=(feature("FMA4", suits=""), feature("WIDE", at=8)))
    output = project.call("gate", expect=1)
    assert "no n that proofmatrix knows can execute FMA4" in output
    assert output.count(LIBRARY) == 1
    project.matrix(MATRIX + waiver("features = ['FMA4', 'WIDE', 'ns::add*']", "n=8"))
    assert reasons(project) == [
        f"no fresh, passing cell ran a kernel of {LIBRARY}: sub (WIDE; 16 can run it)"
    ]
    assert "waives FMA4 of s, ns::add<4> of s and old_dot of s" in project.call("gate", expect=1)
    project.matrix(MATRIX + waiver("features = '*'").replace("2999", "2001"))
    assert len(reasons(project)) == 2
    project.matrix(MATRIX + waiver("verdicts = 'uncovered'", "n=8"))
    assert len(reasons(project)) == 1
    project.matrix(MATRIX + waiver("verdicts = 'uncovered'"))
    assert reasons(project, expect=0) == []


@pytest.mark.parametrize("verdicts", ["", "verdicts = 'unproven'"])
def test_a_waiver_over_a_whole_suite_excuses_a_dead_kernel_only_if_it_says_so(project, verdicts):
    give(project, 8, kernel("dead"))
    project.matrix(MATRIX + waiver(verdicts))
    (reason,) = reasons(project)
    project.matrix(MATRIX + waiver(reason.partition("set its ")[2]))
    assert reasons(project, expect=0) == []


def test_the_remedy_fits_why_each_kernel_did_not_run(project):
    give(project, 8, kernel("dead"), kernel("old", suits="4"), kernel("healthy"))
    give(project, 16, kernel("healthy", at=16), verdict=Verdict.UNPROVEN)
    cell, unreached, unpassed = json.loads(project.call("gate", "--json", expect=1))["blockers"]
    assert unreached["remedy"].split("; ") == [
        "fix the dispatcher or add a test, so that n 16 runs dead",
        "add 4 to the suite's n values, and check that a test reaches old",
        "only for code that need not run, run `proofmatrix learn --accept`",
    ]
    assert unpassed["reason"].endswith("this code ran only in s(16), which did not pass")
    assert unpassed["remedy"] == "get s(16) to pass"
    assert f"to clear: fix the cause, and then run {cell['remedy']}\n" in project.call("gate", expect=1)


def ran(name, at, parts, **fields):
    """A kernel of ten parts, of which these ran."""
    hits = tuple(int(part in parts) for part in range(10))
    return kernel(name, at=at, size=10, hits=hits, addresses=tuple(range(0x10, 0x38, 4)), **fields)


def test_passing_cells_must_run_half_of_a_kernel_between_them(project):
    give(project, 8, ran("add", 8, range(4)))
    assert "add (WIDE; only 40% ran, and min_share is 0.5)" in reasons(project)[0]
    give(project, 16, ran("add", 16, range(4, 8)), verdict=Verdict.FAILED)
    assert "only 40% ran" in reasons(project)[-1]
    give(project, 16, ran("add", 16, range(4, 8)))
    assert "only part of add (80%, not 0x30-0x34)" in project.call("gate", expect=0)
    assert json.loads(project.call("coverage", "--json", expect=0))[0]["not_run"] == ["0x30-0x34"]


def test_copies_of_a_function_in_several_programs_are_one_kernel(project):
    give(project, 8, kernel("add", file="t1", digest="a"), kernel("add", file="t2", digest="a", at=8))
    assert reasons(project, expect=0) == []
    give(project, 8, kernel("add", file="t1", digest="b"), kernel("add", file="t2", digest="a", at=8))
    assert "of t1: add" in reasons(project)[0]


def test_a_family_takes_one_line_in_the_gate_and_in_the_table(project):
    give(project, 8, *(kernel(f"mul_{n}x{m}") for n in range(10) for m in range(10)), kernel("xor"))
    (reason,) = reasons(project)
    assert reason.splitlines()[1:3] == [
        "mul_* (100 kernels; WIDE; 16 can run it)",
        "xor (WIDE; 16 can run it)",
    ]
    table = project.call("coverage", expect=0)
    assert ("mul_* (100)" in table, "mul_1x1" in table) == (True, False)
    assert len(json.loads(project.call("coverage", "--json", expect=0))) == 101


def test_a_value_is_not_advised_for_a_helper_that_the_suite_could_run(project):
    give(project, 8, kernel("fold", suits="32"), kernel("reset", suits="4", is_runnable=True))
    output = project.call("gate", expect=1)
    assert ("add 32 to" in output, "add 4 to" in output) == (True, False)


def test_a_cell_that_cannot_see_kernels_does_not_blame_the_dispatcher(project):
    give(project, 16, kernel("add"), blind="remove `engine`")
    output = project.call("gate", expect=1)
    assert ("remove `engine`" in output, "dispatcher" in output) == (True, False)


def test_the_gate_does_not_ask_for_a_value_that_the_suite_has_and_did_not_run(project):
    give(project, 8, kernel("wide"))
    shutil.rmtree(project.results / "cells/s-16")
    missing, uncovered = json.loads(project.call("gate", "--json", expect=1))["blockers"]
    assert missing["subject"] == "s(16)"
    assert uncovered["remedy"].startswith("get a fresh result for n 16, which may run wide; ")


def test_a_waiver_of_features_excuses_no_failure(project):
    project.matrix(MATRIX + waiver("features = '*'"))
    give(project, 8, verdict=Verdict.FAILED)
    assert len(reasons(project)) == 1
    project.matrix(MATRIX + waiver("features = '*'\nverdicts = 'failed'"))
    assert ":10: gate.waiver.features: features applies only to" in project.call("gate", expect=2)


def test_the_gate_notes_units_that_ran_at_only_some_values(project):
    def shaders(value, *ran):
        return tuple(Unit(name=name, ran_at=(value,) * (name in ran)) for name in ("scan", "sort", "idle"))

    give(project, 8, *shaders("8", "scan", "sort"), everywhere=True, notes=("looked odd",))
    give(project, 16, *shaders("16", "scan")[:1], everywhere=True, notes=("looked odd",))
    assert json.loads(project.call("gate", "--json", expect=0))["notes"] == [
        "looked odd: s(16) and s(8)",
        "s: the shader idle never ran",
        "s: the shader sort ran only at n 8, not at 16",
    ]
    assert "note: s: the shader idle never ran\n" in project.call("gate", expect=0)


@pytest.fixture
def covered(project):
    parts = {"file": LIBRARY, "sets": ("WIDE",), "could_run_at": ("16",)}
    add = Unit(name="add", size=4, lines=((0, 1), (0, 1), (0, 2), (0, 3)), **parts)
    dead = Unit(name="sub\n", size=2, lines=((0, 4), (1, 9)), **parts)
    ran = replace(add, ran_at=("8",), hits=(5, 2, 0, 0), command="./t --all")
    give(project, 8, ran, replace(dead, required=True))
    ran = replace(add, ran_at=("16",), hits=(1, 0, 7, 0), command="./t", test="Add.Tail")
    give(project, 16, ran, dead, verdict=Verdict.UNPROVEN)
    return project


def test_coverage_merges_the_cells_and_puts_what_never_ran_first(covered):
    assert covered.call("coverage", expect=0).splitlines()[:5] == [
        "s, by n: 1 of 2 kernels never ran",
        "",
        "build/libk.so  needs  8    16     in all  reached by",
        "  sub\\n        WIDE   -    -      never   none; 16 can run it",
        "  add          WIDE   50%  (50%)  75%     Add.Tail",
    ]
    dead, add = json.loads(covered.call("coverage", "--json", expect=0))
    assert (dead["file"], dead["sets"], dead["ran_in"], dead["required"]) == (LIBRARY, ["WIDE"], [], True)
    assert add["not_run"] == ["k.c:3"]
    assert (add["function"], add["ran_in"], add["passed_in"]) == ("add", ["s(16)", "s(8)"], ["s(8)"])
    assert json.loads(covered.call("coverage", "--json", "n=8", expect=0))[1]["share"] == 0.5


def test_coverage_leaves_out_stale_cells_and_says_when_detail_is_lost(covered):
    path = covered.results / "cells/s-16/evidence/kernels.json"
    path.write_bytes(path.read_bytes()[:40])
    assert "s(16) is left out" in covered.call("coverage", expect=1)
    covered.call("report", expect=0)
    covered.write("k.c", "changed")
    assert "no fresh record, and are left out: s(16) and s(8)" in covered.call("coverage", expect=0)


def test_the_page_finds_the_detail_in_the_folders_of_other_jobs(covered, tmp_path):
    shutil.move(covered.results, tmp_path / "job")
    covered.call("report", tmp_path / "job", expect=0)
    assert "Add.Tail" in (covered.results / "report.html").read_text()


@pytest.mark.slow
def test_genhtml_accepts_the_lines(covered):
    assert "left out: /usr/src/absent.c" in covered.call("coverage", "--lcov", "k.info", expect=0)
    lines = (covered.root / "k.info").read_text().splitlines()
    assert lines[1:6] == [f"SF:{covered.root / 'k.c'}", "DA:1,6", "DA:2,7", "DA:3,0", "DA:4,0"]
    genhtml = [require_program("genhtml", "lcov"), "k.info", "-o", "html"]
    assert "2 of 4 lines" in subprocess.check_output(genhtml, cwd=covered.root, text=True)


def test_no_tracefile_is_written_without_lines(project):
    assert "build with -g" in project.call("coverage", "--lcov", "k.info", expect=2)
    assert not (project.root / "k.info").exists()
