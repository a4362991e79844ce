"""Test how a cell is judged and learned from, given what the layer, the driver and list-shaders wrote."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from orchestrator.axes.wave import WaveAxis
from orchestrator.errors import UsageError
from orchestrator.matrix import load_matrix
from orchestrator.model import Image, Outcome, Plan
from orchestrator.results import details

DEVICE = "llvmpipe proofmatrix"
A, B = "a" * 16, "b" * 16
FILES = {"build/a.spv": A, "build/b.spv": B}


def line(size=32, count=1, *, uses="s", workgroup=128, shader=A, lacking=0, device=DEVICE, **origin):
    """`uses` has s for subgroup operations, m for matrices, i for a subgroup index and f for any size."""
    origin = {"entry": "main", "source": ""} | origin
    flags = (int(letter in uses) for letter in "fsmi")
    fields = (f"{count:08}", device, size, lacking, workgroup, *flags, shader, *origin.values())
    return "\t".join(map(str, fields)) + "  \n"


def all_executed(lines):
    """Return the driver's notes for a run in which each shader did all that it can, in all its lanes."""
    notes = ""
    for fields in (text.split("\t") for text in lines):
        if len(fields) > 10:
            size, shader, entry = fields[2], fields[9], fields[10]
            for offset, kind in enumerate(("subgroup", "matrix", "index")):
                notes += f"operation\t{shader}\t{entry}\t{size}\t{offset}\t0\t\t{kind}\t{size}\t{size}\n"
    return notes


def ran(kind, lanes, varied=0, *, size=32, entry="main", offset=400, at=7):
    return f"operation\t{A}\t{entry}\t{size}\t{offset}\t{at}\t./a.comp\t{kind}\t{lanes}\t{varied}\n"


def tripped(check, shader=A):
    return f"check\t{shader}\tmain\t32\t400\t8\ta.comp\t96\t3\ta.comp\t{check}\tit errs\t./t a\t\n"


def load_cell(folder, wave, keys):
    text = f'axes.wave = ["{wave}"]\n[suite.s]\nover = "wave"\nrun = ":"\n{keys}'
    return load_matrix(folder / "matrix.toml", text).cells[0]


@pytest.fixture
def judge(tmp_path):
    def judge(lines, keys="", *, wave="32", files=FILES, notes="", executed=None, device=DEVICE, log=""):
        notes += all_executed(lines) if executed is None else "".join(executed)
        cell = judge.cell = load_cell(tmp_path, wave, keys)
        plan = WaveAxis().plan(cell, Plan(image=Image(base="b")), SimpleNamespace(in_container=True))
        least, greatest = (int(plan.env[f"MATRIX_WAVE_{end}"]) for end in ("MIN", "MAX"))
        sizes = [size for size in (4, 8, 16, 32, 64, 128) if least <= size <= greatest]
        probed = {"identity": device, "name": "n", "driver": "d", "type": "cpu", "cooperative_matrix": True}
        plan = plan.probes[0].admit(
            plan, "glibc 2.41\n" + json.dumps(probed | {"sizes": sizes, "lanes": sizes})
        )
        (tmp_path / "evidence/wave").mkdir(parents=True, exist_ok=True)
        listing = "".join(f"{digits}\tmain\t\t{path}\0" for path, digits in files.items())
        for name, text in {"dispatches": "".join(lines), "files": listing, "notes": notes}.items():
            (tmp_path / "evidence/wave" / name).write_text(text)
        (tmp_path / "log").write_text(log)
        outcome = Outcome(status=0, log=tmp_path / "log", files=tmp_path, evidence=tmp_path / "evidence")
        judge.again = lambda keys: WaveAxis().judge_again(
            load_cell(tmp_path, wave, keys), plan, outcome, None, {}
        )
        evidence = WaveAxis().judge(cell, plan, outcome)
        return replace(evidence, coverage=evidence.coverage and details.load(evidence.coverage, tmp_path))

    return judge


@pytest.mark.parametrize(
    ("lines", "keys", "verdict", "words"),
    [
        ([line()], "", "passed", ""),
        ([line(uses="m")], "", "passed", ""),
        ([line(uses="i")], "", "passed", ""),
        ([line(uses="i")], 'witness = "subgroup_ops"', "unproven", "subgroup_ops does not hold"),
        (
            [line(count=2, uses="")],
            "",
            "unproven",
            "no shader used subgroups or cooperative matrices in 2 disp",
        ),
        ([line(uses="")], 'witness = "dispatches"', "passed", ""),
        ([line(uses="")], 'witness = "cooperative_matrix == 0"', "unproven", "no shader used subgroups"),
        (
            [line(uses="m")],
            'witness = "cooperative_matrix == 0"',
            "unproven",
            "1 dispatch with cooperative matrix op",
        ),
        ([line(), line(16, 5)], 'witness = "subgroup_ops >= 2"', "unproven", "5 dispatches at size 16"),
        ([line(), line()], 'witness = "subgroup_ops >= 2"', "passed", ""),
        ([line(0)], "", "unproven", "of the driver's choice"),
        ([line(device="other")], "", "unproven", "1 dispatch at size 32 on other did not count"),
        ([], "", "unproven", "no compute dispatch"),
        ([line(count=0)], "", "unproven", "no compute dispatch"),
        ([], "witness = []", "passed", ""),
        ([line(16, 5)], "witness = []", "unproven", "5 dispatches at size 16"),
        ([line(16, 5), line(uses="")], "witness = []", "passed", ""),
        (["32\t1\n"], "witness = []", "error", "wave/dispatches:1"),
        # How much of the wave the workgroups fill.
        ([line(workgroup=17)], "", "passed", ""),
        ([line(workgroup=16)], "", "unproven", "filled at most 16 lanes (build/a.spv)"),
        ([line(workgroup=16), line(uses="", shader=B)], "", "unproven", "upper half of the wave never ran"),
        ([line(workgroup=16)], 'witness = "subgroup_ops"', "passed", ""),
        # Single shaders.
        ([line()], 'witness = "subgroup_ops in m*"', "unproven", "no shader that matches"),
        ([line()], 'witness = "subgroup_ops in a*"', "unproven", "no shader that matches"),
        ([line()], f'witness = "subgroup_ops in {A}"', "passed", ""),
        ([line()], 'witness = "subgroup_ops in *a.spv"', "passed", ""),
        ([line()], 'witness = "subgroup_ops in *b.spv"', "unproven", "tests dispatched build/a.spv"),
        ([line(), line(uses="", shader=B)], 'witness = "subgroup_ops in *b.spv"', "unproven", "submitted 0"),
        ([line(), line(shader=B)], 'witness = "dispatches in *b.spv == 0"', "unproven", "submitted 1"),
        ([line(), line(shader=B)], 'shaders = "build/*.spv"', "passed", ""),
        ([line(), line(count=0, shader=B)], 'shaders = "build/*.spv"', "unproven", "build/b.spv was never"),
        ([line(), line(16, shader=B)], 'shaders = "build"', "unproven", "build/b.spv was never"),
        ([line()], 'shaders = "build"\nwitness = []', "unproven", "build/b.spv was never"),
        ([line()], 'shaders = ["build", "!**/b.spv"]', "passed", ""),
        ([line()], 'shaders = "*.spv"', "failed", "'*.spv' matches no SPIR-V file"),
        ([line(), line(0, 0, lacking=64, shader=B)], "", "failed", "build/b.spv requires subgroup size 64"),
    ],
)
def test_verdict_at_one_size(judge, lines, keys, verdict, words):
    evidence = judge(lines, keys)
    assert (evidence.verdict, words in evidence.reason) == (verdict, True), evidence.reason
    assert verdict != "unproven" or "\nhint: " in evidence.reason


@pytest.mark.parametrize(
    ("lines", "witness", "verdict", "words"),
    [
        ([line(8), line(16), line(32)], None, "passed", ""),
        ([line(8)], None, "unproven", "at sizes 16 and 32, nothing was dispatched"),
        ([line(8, 9)], ["subgroup_ops"], "unproven", "at sizes 16 and 32"),
        ([line(size, workgroup=16) for size in (8, 16, 32)], None, "unproven", "at size 32, the workgroups"),
        ([line(8)], ["size_8"], "passed", ""),
        ([line(8, uses="")], ["size_8"], "unproven", "no shader used subgroups"),
        ([line(8), line(32)], ["size_8", "size_16"], "unproven", "at size 16"),
        ([line(8), line(32)], ["size_16 == 0"], "passed", ""),
        ([line(8), line(16), line(32)], ["size_16 == 0"], "unproven", "size_16 == 0 does not hold"),
        # Pipelines that allow any size.
        ([line(size, uses="sf") for size in (8, 16, 32)], None, "passed", ""),
        ([line(size, uses="sf") for size in (8, 16, 32)], ["size_32"], "unproven", "remove size_32"),
        ([line(32), *(line(size, uses="f") for size in (8, 16, 32))], ["size_32"], "passed", ""),
        ([line(32), line(32, uses="f")], ["size_32"], "unproven", "did not run at sizes 8 and 16"),
        ([line(8), line(16, uses="m")], ["size_8", "cooperative_matrix == 0"], "unproven", "submitted 1"),
    ],
)
def test_verdict_on_a_range(judge, lines, witness, verdict, words):
    evidence = judge(lines, f"witness = {json.dumps(witness)}" if witness else "", wave="8..32")
    assert (evidence.verdict, words in evidence.reason) == (verdict, True), evidence.reason
    assert verdict != "unproven" or "\nhint: " in evidence.reason


@pytest.mark.parametrize(
    ("uses", "executed", "keys", "verdict", "words"),
    [
        ("s", [ran("subgroup", 0), ran("subgroup", 17)], "", "passed", ""),
        ("s", [ran("subgroup", 0)], "", "unproven", "operation at a.comp:7 never ran"),
        ("s", [ran("subgroup", 0)], 'witness = "subgroup_ops"', "unproven", "a.comp:7 never ran"),
        ("s", [], "", "unproven", "no shader used subgroups"),
        ("s", [ran("subgroup", 32)[:-1]], "", "unproven", "no shader used subgroups"),
        ("s", [ran("subgroup", 32, size=16)], "", "unproven", "no shader used subgroups"),
        ("s", [ran("subgroup", 32, entry="other")], "", "unproven", "no shader used subgroups"),
        ("s", [ran("subgroup", 16)], "", "unproven", "only the first 16 lanes"),
        ("s", [ran("subgroup", 16)], 'witness = "subgroup_ops"', "passed", ""),
        ("s", [ran("shuffle", 32, 32)], "", "passed", ""),
        ("s", [ran("shuffle", 32, 16)], "", "unproven", "only the first 16 lanes"),
        ("si", [ran("shuffle", 32), ran("index", 32, offset=8)], "", "unproven", "the same value"),
        ("m", [ran("matrix", 32, 32)], 'witness = "cooperative_matrix"', "passed", ""),
        ("m", [ran("matrix", 32)], 'witness = "cooperative_matrix"', "unproven", "the same value"),
        ("m", [ran("matrix", 32)], 'witness = "cooperative_matrix == 0"', "unproven", "== 0 does not hold"),
        ("m", [ran("matrix", 0)], 'witness = ["dispatches", "cooperative_matrix == 0"]', "passed", ""),
        ("i", [ran("index", 32)], "", "passed", ""),
        ("i", [ran("index", 0)], "", "unproven", "no shader used subgroups"),
    ],
)
def test_only_what_executed_is_evidence(judge, uses, executed, keys, verdict, words):
    evidence = judge([line(uses=uses)], keys, executed=executed)
    assert (evidence.verdict, words in evidence.reason) == (verdict, True), evidence.reason


def test_another_device_goes_by_what_shaders_can_reach_and_says_so(judge):
    options = {"keys": 'device = "n"', "executed": [], "device": "card"}
    evidence = judge([line(device="card")], **options)
    assert (evidence.verdict, "not seen to execute" in evidence.summary) == ("passed", True)
    evidence = judge([line(device="card", workgroup=0)], **options)
    assert (evidence.verdict, "could not be read" in evidence.reason) == ("unproven", True)


def test_each_shader_is_a_unit_with_its_sizes_dispatches_and_lanes(judge):
    lines = [
        line(8, 2, workgroup=12),
        line(32, workgroup=12),
        line(32, 0, shader="c" * 16, source="/home/me/scan.comp"),
        line(16, shader="d" * 16, entry="reduce"),
        line(16, shader="e" * 16),
    ]
    units = judge(lines, 'shaders = "build"', wave="8..32").coverage.units
    assert [(unit.name, unit.ran_at, unit.remark) for unit in units] == [
        ("build/a.spv", ("8",), "2 dispatches, 8 of 8 lanes"),
        ("build/a.spv", ("32",), "1 dispatch, 12 of 32 lanes"),
        ("build/b.spv", (), "never created"),
        ("e" * 16, ("16",), "1 dispatch, 16 of 16 lanes"),
        ("reduce#dddddddd", ("16",), "1 dispatch, 16 of 16 lanes"),
        ("scan.comp", (), "created, and never dispatched"),
    ]


def required(evidence):
    return {unit.name for unit in evidence.coverage.units if unit.required}


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ("", {"build/a.spv", "build/b.spv"}),
        ("must_run = []", set()),
        ('must_run = ["*", "!*/b.spv"]', {"build/a.spv"}),
        ('must_run = ["*", "scan*"]', {"build/a.spv", "build/b.spv", "scan.comp"}),
    ],
)
def test_the_projects_own_shaders_are_required(judge, keys, names):
    files = FILES | {"env/lib/site-packages/x/c.spv": "c" * 16, "install/b.spv": B}
    lines = [line(), line(shader="c" * 16), line(shader="d" * 16, source="scan.comp")]
    assert required(judge(lines, keys, files=files)) == names


def test_a_glob_of_must_run_that_matches_nothing_is_a_need_that_is_not_met(judge):
    features = judge([line()], 'must_run = ["*a.spv", "gone*"]').features
    assert [(each.name, each.required, bool(each.ran_at)) for each in features] == [
        ("*a.spv", True, True),
        ("gone*", True, False),
    ]


def test_a_unit_has_the_lines_that_ran_at_each_size(judge):
    executed = [ran("index", 8, size=8, offset=4, at=1)]
    for size in (8, 16):
        executed += [ran("subgroup", size, size=size), ran("shuffle", size % 16, size=size, offset=500, at=9)]
    coverage = judge([line(8), line(16)], wave="8..16", executed=executed, files={"a.spv": A}).coverage
    assert [(unit.ran_at, unit.hits) for unit in coverage.units] == [(("8",), (1, 1)), (("16",), (1, 0))]
    assert [(coverage.sources[source], at) for source, at in coverage.units[0].lines] == [
        ("a.comp", 7),
        ("a.comp", 9),
    ]


@pytest.mark.parametrize(("empty", "verdict"), [(1, "passed"), (2, "unproven")])
def test_a_dispatch_that_ran_no_workgroup_does_not_count(judge, empty, verdict):
    notes = f"empty\t{A}\tmain\t32\t128\n" * empty + f"empty\t{B}\tmain\t32\t128\n"
    evidence = judge([line(uses=""), line(uses="")], 'witness = "dispatches"', notes=notes)
    assert (evidence.verdict, evidence.counts["dispatches"]) == (verdict, 2 - empty)


@pytest.mark.parametrize("check", ["barriers", "races", "limits"])
def test_a_check_fails_the_cell_unless_it_is_excused(judge, check):
    notes = tripped(check) * 2 + tripped(check, shader="f" * 16)
    evidence = judge([line()], notes=notes)
    (trip,) = evidence.trips
    assert (evidence.verdict, trip.check, trip.function) == ("failed", check, "build/a.spv")
    assert (trip.source, trip.test) == ("a.comp:8 and a.comp:3", "./t a")
    for entry, verdict in {
        trip.excuse: "passed",
        f"!{check}": "passed",
        f"!{check} in *b.spv": "failed",
    }.items():
        assert judge([line()], f'checks = "{entry}"', notes=notes).verdict == verdict


@pytest.mark.parametrize(
    "said",
    [{"notes": "validation\tVUID-x-1\tit errs\tt\n"}, {"log": "Validation Error: [ VUID-x-1 ] | ...\n"}],
)
def test_an_error_of_a_validation_layer_trips_limits(judge, said):
    assert [(trip.check, trip.function) for trip in judge([line()], **said).trips] == [("limits", "VUID-x-1")]
    assert judge([line()], 'checks = "!limits in VUID-x-*"', **said).verdict == "passed"


@pytest.mark.parametrize(("log", "rules"), [("Validation Error: [ VUID-x-1 ]\n", ["VUID-x-1"]), ("ok\n", [])])
def test_an_error_that_only_an_earlier_run_of_a_range_printed_trips_limits(judge, tmp_path, log, rules):
    earlier = tmp_path / "evidence" / Outcome.EARLIER / "1"
    earlier.mkdir(parents=True)
    (earlier / "log").write_text(log)
    assert [trip.function for trip in judge([line()]).trips] == rules


def test_a_run_is_judged_again_where_its_evidence_can_answer(judge):
    assert judge([line(workgroup=16)]).verdict == "unproven"
    assert judge.again('witness = "subgroup_ops"').verdict == "passed"
    assert judge.again('shaders = "build/*.bin"') is None


def test_a_program_that_went_around_the_layer_is_named(judge):
    assert (
        "tool used the driver without proofmatrix's Vulkan layer"
        in judge([], notes="unobserved\ttool\n").reason
    )
    assert "tool used the driver without" in judge([line()], notes="unobserved\ttool\n").notes[0]


def learnt(judge, *arguments, **options):
    evidence = judge(*arguments, **options)
    return WaveAxis().learn(judge.cell, evidence, [judge.cell])


def test_learning_gives_a_tenth_of_each_count_and_the_files_that_ran(judge):
    learned = learnt(
        judge, [line(count=2345), line(count=3, uses="m", shader="c" * 16), line(count=0, shader=B)]
    )
    assert list(map(str, learned.witnesses)) == [
        "subgroup_ops >= 200",
        "cooperative_matrix",
        "upper_lanes >= 200",
    ]
    assert learned.keys == {"shaders": ["build/a.spv"]}


def test_learning_on_a_range_goes_by_the_size_that_ran_least(judge):
    learned = learnt(judge, [line(8, 500), line(16, 30), line(16, uses="m")], wave="8..16")
    assert list(map(str, learned.witnesses)) == ["subgroup_ops >= 3", "upper_lanes >= 3"]


@pytest.mark.parametrize(("lines", "wave"), [([line(workgroup=16)], "32"), ([line(16)], "16..32")])
def test_learning_does_not_turn_an_unproven_cell_green(judge, lines, wave):
    learned = learnt(judge, lines, wave=wave)
    assert (learned.witnesses, "at size 32" in learned.note) == ((), True)


@pytest.mark.parametrize(("written", "value"), [("Wave32", "32"), ("8 .. 032", "8..32"), ("16..16", "16")])
def test_a_value_has_one_spelling(written, value):
    assert WaveAxis().parse(written) == value


@pytest.mark.parametrize(
    ("wave", "keys", "words"),
    [
        ("32..8", "", "runs backwards"),
        ("8..48", "", "not a subgroup size"),
        ("8..", "", "not a subgroup size"),
        ("8..16..32", "", "not a subgroup size"),
        ("8..32", 'witness = "size_64"', "size_64 can never hold"),
        ("32", 'witness = "size_32 == 0"', "forbid every size"),
        ("32", 'witness = "dispatches == 0"', "forbids every dispatch"),
        ("32", 'shaders = "!a.spv"', "only exclude"),
    ],
)
def test_what_could_never_be_green_is_refused_at_its_line(tmp_path, wave, keys, words):
    with pytest.raises(UsageError, match=rf"matrix.toml:\d: .*{words}"):
        load_cell(tmp_path, wave, keys)
