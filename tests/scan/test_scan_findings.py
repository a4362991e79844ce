import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from orchestrator.axes.tier.scan.contents import Contents
from orchestrator.axes.tier.scan.cover import fewest_chips
from orchestrator.axes.tier.scan.findings import findings
from orchestrator.model import Evidence, Fingerprint, Record, Verdict
from tests.support import REPOSITORY

SERVED = ("nhm", "hsw", "skx", "clx", "spr", "arl", "srf")


@pytest.mark.parametrize(
    ("sets", "flags"),
    [
        ("", ""),
        ("XOP", ""),
        ("SSE2", "nhm"),
        ("AVX2 FMA4", "hsw"),
        ("AVX2 AVX512_VNNI", "clx"),
        ("AMX_INT8 AVX_VNNI_INT8", "spr srf"),
        ("AMX_INT8 AVX_VNNI_INT8 SM4", "spr arl"),
        ("AVX512BW AVX512ER", "skx knl"),
    ],
)
def test_the_fewest_and_oldest_chips_that_can_be_had(sets, flags):
    assert fewest_chips(sets.split(), SERVED) == flags.split()


def library(*sets, function="gemm"):
    return Contents(path=Path("lib.so"), sets={name: Counter({function: 2, "": 3}) for name in sets})


def record(*covered, axis="tier"):
    return Record(
        id="s",
        slug="s",
        suite="s",
        axes={},
        verdict=Verdict.PASSED,
        fingerprint=Fingerprint(keys="", inputs=""),
        started="",
        evidence=(Evidence(axis=axis, verdict=Verdict.PASSED, covered=covered),),
    )


@pytest.mark.parametrize(
    ("records", "never", "said"),
    [
        ([], None, "not known"),
        ([record("AMX_INT8", axis="other")], None, "not known"),
        ([record("AMX_INT8", "SSE")], ["AVX_VNNI_INT8"], "never executed: AVX_VNNI_INT8\n"),
        ([record("AMX_INT8"), record("AVX_VNNI_INT8")], [], "never executed: none"),
    ],
)
def test_never_executed(records, never, said):
    found = findings([library("AMX_INT8"), library("AMX_INT8", "AVX_VNNI_INT8")], records)
    assert found.data["never_executed"] == never
    assert found.data["instructions"] == {"AMX_INT8": 10, "AVX_VNNI_INT8": 5}
    assert said in found.text
    assert tomllib.loads(found.text.splitlines()[-1]) == {"tier": ["spr", "srf"]}


def test_what_cannot_be_run_is_said():
    found = findings([library("XOP", "AVX512ER")], [])
    assert (found.data["on_no_chip"], found.data["need_sde"]) == (["XOP"], ["knl"])
    assert "no Intel chip has XOP\nonly Intel SDE can be knl" in found.text


def test_a_symbol_cannot_add_a_line():
    assert "f\\ntier = []\\x1b" in findings([library("AVX", function="f\ntier = []\x1b")], []).text


def test_importing_loads_no_decoder():
    code = "import sys, orchestrator.axes.tier.scan; print({'iced_x86', 'elftools'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=REPOSITORY, text=True) == "set()\n"
