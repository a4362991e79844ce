import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from orchestrator.axes.tier.isa.x86 import ARCHITECTURE
from orchestrator.axes.tier.scan.findings import findings
from orchestrator.axes.tier.scan.kernels import Contents, Kernel, named_apart
from orchestrator.axes.tier.scan.levels import best_chip, rank
from orchestrator.axes.tier.scan.names import function_named
from orchestrator.model import Evidence, Fingerprint, Record, Verdict
from orchestrator.units import Coverage
from tests.support import REPOSITORY


@pytest.mark.parametrize(
    ("sets", "flag"),
    [
        ("XOP AVX", ""),
        ("SSE42", "nhm"),
        ("AVX2 FMA", "hsw"),
        ("AVX512F", "skx"),
        ("AVX512_VNNI AVX2", "clx"),
        ("AMX_INT8 AVX_VNNI_INT8 AVX512ER", "spr"),
        ("AVX512ER", "knl"),
    ],
)
def test_a_kernel_suits_the_oldest_chip_that_needs_no_licence(sets, flag):
    assert best_chip(ARCHITECTURE, sets.split()) == flag


def test_sets_are_ranked_as_dispatchers_rank_them():
    order = "SSE2 SSSE3 SSE42 AVX AVX2 AVX512F AVX512BW AVX512_VNNI AMX_TILE AMX_INT8 FMA4"
    ranks = [rank(ARCHITECTURE, name) for name in order.split()]
    assert ranks == sorted(set(ranks))


def kernel(symbol, isa_set):
    function = function_named(symbol)
    return Kernel(
        name=function.name, function=function, sets=(isa_set,), offsets=(0,), members={isa_set: (0,)}
    )


def library(*sets, function="gemm"):
    kernels = tuple(kernel(function, name) for name in sets if name != "SSE2")
    return Contents(architecture="amd64", kernels=kernels, sets={name: {function: 2, "": 3} for name in sets})


def test_kernels_that_share_a_name_are_named_apart():
    symbols = [
        ("_Z3addPi", "AVX2"),
        ("_Z3addPf", "AVX2"),
        ("dot", "AVX2"),
        *[("dot", "AVX512F")] * 2,
        ("sum", "AVX"),
    ]
    names = [each.name for each in named_apart(kernel(*pair) for pair in symbols)]
    assert names == ["add(int*)", "add(float*)", "dot [AVX2]", "dot [AVX512F] #1", "dot [AVX512F] #2", "sum"]


def record(*covered, axis="tier", verdict=Verdict.PASSED, files=("a.so", "b.so")):
    coverage = Coverage(noun="kernel", values=("spr",), ran_by_file=dict.fromkeys(files, covered))
    return Record(
        id="s",
        slug="s",
        suite="s",
        axes={},
        verdict=verdict,
        fingerprint=Fingerprint(keys="", inputs=""),
        started="",
        evidence=(
            Evidence(axis=axis, verdict=verdict, coverage=coverage).with_features("spr", covered, covered),
        ),
    )


@pytest.mark.parametrize(
    ("records", "never", "said"),
    [
        ([], None, "not known"),
        ([record("AMX_INT8", axis="other")], None, "not known"),
        ([record("AMX_INT8", verdict=Verdict.UNPROVEN)], None, "not known"),
        ([record("AMX_INT8", "SSE")], ["AVX_VNNI_INT8"], "never executed: AVX_VNNI_INT8\n"),
        ([record("AMX_INT8"), record("AVX_VNNI_INT8")], [], "never executed: none"),
        (
            [record("AMX_INT8", "AVX_VNNI_INT8", files=["build/b.so.1.2"])],
            ["AMX_INT8"],
            "executed: AMX_INT8\n",
        ),
        ([record("AMX_INT8", files=())], ["AMX_INT8", "AVX_VNNI_INT8"], "executed: AMX_INT8, AVX"),
    ],
)
def test_never_executed(records, never, said):
    files = {Path("a.so"): library("AMX_INT8", "SSE2"), Path("b.so"): library("AMX_INT8", "AVX_VNNI_INT8")}
    found = findings(files, records)
    assert found.data["never_executed"] == never
    assert found.data["instructions"] == {"AMX_INT8": 10, "AVX_VNNI_INT8": 5, "SSE2": 5}
    assert said in found.text
    assert tomllib.loads(found.text.splitlines()[-1]) == {"tier": ["spr", "srf"]}


def test_one_chip_is_advised_for_each_level_of_dispatch():
    found = findings({Path("lib.so"): library("SSE42", "AVX2", "FMA", "AVX512BW", "AVX512_VNNI")}, [])
    assert found.data["kernels"] == {"nhm": 1, "hsw": 2, "skx": 1, "clx": 1}


def test_what_cannot_be_run_is_said():
    found = findings({Path("lib.so"): library("XOP", "AVX512ER")}, [])
    assert (found.data["on_no_chip"], found.data["need_sde"]) == (["XOP"], ["knl"])
    assert (
        "no chip of ours has XOP, so must_cover needs a waiver\nonly Intel SDE can emulate knl" in found.text
    )


def test_a_symbol_cannot_add_a_line():
    found = findings({Path("lib.so"): library("AVX", function="f\ntier = []\x1b")}, [])
    assert "f\\ntier = []\\x1b" in found.text


def test_importing_loads_no_decoder():
    code = "import sys, orchestrator.axes.tier.scan; print({'iced_x86', 'elftools'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=REPOSITORY, text=True) == "set()\n"
