"""The gate and `coverage`, on records whose units are written here. They know nothing of chips."""

import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from orchestrator.axes import BUILT_IN
from orchestrator.inputs.project import Project, fingerprint
from orchestrator.matrix import load_matrix
from orchestrator.model import Evidence, Verdict
from orchestrator.results import details
from orchestrator.results.life import RecordLife
from orchestrator.results.store import Store
from orchestrator.units import Coverage, Need, Unit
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


def give(project, value, *, verdict=Verdict.PASSED, units=None, everywhere=False, **fields):
    store = Store(project.results)
    record = store.read(f"s-{value}")
    if units is not None:
        noun, sources = "shader" if everywhere else "kernel", ("/project/k.c", "/usr/src/absent.c")
        coverage = Coverage(
            noun=noun, values=(str(value),), units=units, everywhere=everywhere, sources=sources
        )
        fields["coverage"] = details.keep(coverage, store.cell_folder(record.slug) / "evidence")
    store.write(replace(record, verdict=verdict, evidence=(Evidence(axis="n", verdict=verdict, **fields),)))


def kernel(name, needs="WIDE", *, met=False, **fields):
    return Need(**{"file": LIBRARY, "could_run_at": "16", **fields}, name=name, needs=needs, met=met)


def feature(name, **fields):
    return kernel(name, "", **fields)


def reasons(project, expect=1):
    return [
        blocker["reason"] for blocker in json.loads(project.call("gate", "--json", expect=expect))["blockers"]
    ]


def test_a_kernel_must_run_in_a_passing_cell_of_its_own_machine(project):
    give(project, 8, units=(), needs=(kernel("add", met=True), kernel("sub")))
    assert reasons(project) == [
        f"no fresh, passing cell ran a kernel of {LIBRARY}: sub (WIDE; 16 can run it)"
    ]
    give(project, 16, units=(), needs=(kernel("sub", met=True),), verdict=Verdict.UNPROVEN)
    assert "sub" in reasons(project)[-1]
    give(project, 16, units=(), needs=(kernel("sub", met=True, machine="other"),))
    assert "sub" in reasons(project)[-1]
    give(project, 16, units=(), needs=(kernel("add"), kernel("sub", met=True)))
    assert reasons(project, expect=0) == []


def test_a_set_that_ran_in_another_file_covers_nothing_unless_the_cell_cannot_tell_files_apart(project):
    give(project, 8, units=(), needs=(feature("WIDE"),), required=("WIDE",), covered=("WIDE",))
    give(project, 16, units=(), needs=(feature("WIDE", file="other.so", met=True),), covered=("WIDE",))
    assert reasons(project) == [f"no fresh, passing cell executed WIDE in {LIBRARY}"]
    give(project, 16, required=("WIDE",), covered=("WIDE",))
    assert reasons(project, expect=0) == []


def test_a_set_of_one_architecture_does_not_cover_its_namesake_on_another(host_project):
    """The x86 record has only the fields of the first release, as that of a Bochs cell does."""
    host_project.matrix("axes.tier = ['hsw', 'cortex-a72']\nsuite.s = { over = 'tier', run = ':' }")
    matrix = load_matrix(host_project.root / "matrix.toml")
    inputs = Project(matrix.root, matrix.path, host_project.results).inputs(None)

    def store(*, x86_ran, arm_ran):
        need = feature("AES", machine=BUILT_IN["tier"].machine_of("cortex-a72"), met=arm_ran)
        by_file = {"needs": (need,), "coverage": Coverage(noun="kernel", values=("cortex-a72",))}
        for cell, ran, more in zip(matrix.cells, (x86_ran, arm_ran), ({}, by_file), strict=True):
            found = Evidence(
                axis="tier", verdict=Verdict.PASSED, required=("AES",), covered=("AES",) * ran, **more
            )
            life = RecordLife(Store(host_project.results), cell, fingerprint(cell, inputs))
            life.skip(replace(life.new_record(Verdict.PASSED, ""), evidence=(found,)))

    store(x86_ran=True, arm_ran=False)
    assert reasons(host_project) == [f"no fresh, passing cell executed AES (arm64) in {LIBRARY}"]
    store(x86_ran=False, arm_ran=True)
    assert reasons(host_project) == ["no fresh, passing cell executed AES (amd64)"]
    store(x86_ran=True, arm_ran=True)
    assert reasons(host_project, expect=0) == []


def test_a_waiver_excuses_only_the_features_that_it_names(project):
    alien = [feature("FMA4", could_run_at=""), kernel("old_dot", "FMA4", could_run_at="")]
    give(project, 8, units=(), needs=(*alien, feature("WIDE", met=True), kernel("ns::add<4>"), kernel("sub")))
    output = project.call("gate", expect=1)
    assert "no n that proofmatrix knows can execute FMA4" in output
    assert 'to clear: add a waiver with features = ["FMA4"]' in output
    project.matrix(MATRIX + waiver("features = ['FMA4', 'WIDE', 'ns::add*']", "n=8"))
    assert reasons(project) == [
        f"no fresh, passing cell ran a kernel of {LIBRARY}: sub (WIDE; 16 can run it)"
    ]
    assert "waives FMA4 of s, ns::add<4> of s and old_dot of s" in project.call("gate", expect=1)
    project.matrix(MATRIX + waiver("features = '*'").replace("2999", "2001"))
    assert len(reasons(project)) == 3
    project.matrix(MATRIX + waiver("verdicts = 'uncovered'", "n=8"))
    assert len(reasons(project)) == 2
    project.matrix(MATRIX + waiver("verdicts = 'uncovered'"))
    assert reasons(project, expect=0) == []


@pytest.mark.parametrize("verdicts", ["", "verdicts = 'unproven'"])
def test_a_waiver_over_a_whole_suite_excuses_a_dead_kernel_only_if_it_says_so(project, verdicts):
    give(project, 8, units=(), needs=(kernel("dead"),))
    project.matrix(MATRIX + waiver(verdicts))
    (reason,) = reasons(project)
    project.matrix(MATRIX + waiver(reason.partition("set its ")[2]))
    assert reasons(project, expect=0) == []


def test_the_remedy_fits_why_each_kernel_did_not_run(project):
    needs = (kernel("dead"), kernel("old", could_run_at="4"), kernel("healthy"))
    give(project, 8, units=(), needs=needs)
    give(project, 16, units=(), needs=(kernel("healthy", met=True),), verdict=Verdict.UNPROVEN)
    cell, unreached, unpassed = json.loads(project.call("gate", "--json", expect=1))["blockers"]
    assert unreached["remedy"].split("; ") == [
        "fix the dispatcher or add a test, so that n 16 runs dead",
        "add 4 to the suite's n values, and check that a test reaches old",
        "once it runs, `proofmatrix learn --replace` gives it a witness",
        "only for code that need not run, such as a fallback that the compiler vectorised, "
        'put "!NAME" in must_run, or add a waiver with features = ["dead", "old"]',
    ]
    assert unpassed["reason"].endswith("this code ran only in s(16), which did not pass")
    assert unpassed["remedy"] == "get s(16) to pass"
    assert f"to clear: fix the cause, and then run {cell['remedy']}\n" in project.call("gate", expect=1)


def test_the_gate_notes_a_kernel_of_which_little_ran_in_any_passing_cell(project):
    shares = {"loopless": 0.4, "tailless": 0.9, "better_at_16": 0.3}
    give(project, 8, units=(), needs=tuple(kernel(n, met=True, share=share) for n, share in shares.items()))
    give(project, 16, units=(), needs=(kernel("better_at_16", met=True, share=1.0),))
    assert "two thirds of the vector instructions of loopless (40%); check" in project.call("gate", expect=0)
    give(project, 16, units=(), needs=(kernel("loopless", met=True, share=1.0),), verdict=Verdict.FAILED)
    assert "of better_at_16 (30%) and loopless (40%); check" in project.call("gate", expect=1)


def test_the_gate_does_not_ask_for_a_value_that_the_suite_has_and_did_not_run(project):
    give(project, 8, units=(), needs=(kernel("wide"),))
    shutil.rmtree(project.results / "cells/s-16")
    missing, uncovered = json.loads(project.call("gate", "--json", expect=1))["blockers"]
    assert missing["subject"] == "s(16)"
    assert uncovered["remedy"].startswith("get a fresh result for n 16, which may run wide; ")


def test_the_gate_notes_a_suite_that_requires_no_kernel(project):
    give(project, 8, units=())
    assert "note: s: no kernel is required to run" in project.call("gate", expect=0)
    give(project, 16, units=(), needs=(kernel("add", met=True),))
    assert "required to run" not in project.call("gate", expect=0)


def test_a_waiver_of_features_excuses_no_failure(project):
    project.matrix(MATRIX + waiver("features = '*'"))
    give(project, 8, verdict=Verdict.FAILED)
    assert len(reasons(project)) == 1
    project.matrix(MATRIX + waiver("features = '*'\nverdicts = 'failed'"))
    assert ":10: gate.waiver.features: features applies only to" in project.call("gate", expect=2)


def test_the_gate_notes_units_that_ran_at_only_some_values(project):
    def shaders(value, *ran):
        return tuple(Unit(name=name, ran_at=(value,) * (name in ran)) for name in ("scan", "sort", "idle"))

    give(project, 8, units=shaders("8", "scan", "sort"), everywhere=True, notes=("looked odd",))
    give(project, 16, units=shaders("16", "scan")[:1], everywhere=True, notes=("looked odd",))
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
    give(project, 8, units=(ran, dead), needs=(kernel("sub\n"),))
    ran = replace(add, ran_at=("16",), hits=(1, 0, 7, 0), command="./t", test="Add.Tail")
    give(project, 16, units=(ran, dead), verdict=Verdict.UNPROVEN)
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
