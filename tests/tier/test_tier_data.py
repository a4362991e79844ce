"""The tables of chips and mnemonics, against XED's own."""

import re
import subprocess
import sys
from collections import defaultdict

import pytest

from orchestrator.axes.tier.emulators import bochs
from orchestrator.axes.tier.evidence import crashes
from orchestrator.axes.tier.isa.x86 import chips, mnemonics
from orchestrator.support.tools import read_table, tools_folder
from scripts import generate_mnemonics

NOT_IN_XED = {"snr", "gnrd", "rpl", "mtl", "lnl", "zen2", "zen3", "zen4", "zen5"}


def test_every_chip_has_the_sets_that_xed_gives_it(shared_table):
    expected = {
        row["flag"]: set(map(chips.without_width, row["isa_sets"].split()))
        for row in shared_table("chips.tsv")
    }
    # The CPUID of real chips says otherwise.
    expected["gnr"] -= {"AMX_COMPLEX"}
    expected["tnt"] |= {"MOVDIR64B", "MOVDIRI", "WAITPKG"}
    assert {flag: chip.sets for flag, chip in chips.by_flag().items() if flag not in NOT_IN_XED} == expected


def test_usual_witnesses_have_the_sets_and_chips_that_xed_gives_them(shared_table):
    sets, legal_on = defaultdict(set), defaultdict(set)
    for row in shared_table("witnesses.tsv"):
        sets[row["mnemonic"]].add(chips.without_width(row["isa_set"]))
        legal_on[row["mnemonic"]].update(row["legal_on"].split())
    legal_on["TCMMIMFP16PS"].remove("gnr")
    assert {name: mnemonics.sets_by_mnemonic()[name] for name in sets} == sets
    assert {name: set(chips.having(*mnemonics.sets_of(name))) - NOT_IN_XED for name in sets} == legal_on


def test_the_mnemonic_table_is_what_its_script_writes():
    assert generate_mnemonics.TARGET.read_text(encoding="utf-8") == generate_mnemonics.render()


def test_every_vector_set_has_mnemonics_and_every_mnemonic_a_chip():
    with_mnemonics = set().union(*mnemonics.sets_by_mnemonic().values())
    assert set(filter(chips.is_vector, chips.isa_sets())) <= with_mnemonics <= chips.isa_sets()


def test_the_emulator_serves_only_known_chips():
    models = {row["flag"] for row in read_table("translator/chip/models.tsv")}
    assert {"hsw", "skx", "spr", "arl", "srf"} <= set(bochs.served_flags()) <= models <= set(chips.by_flag())


def test_the_launchers_and_the_judge_agree_on_what_is_no_test_driver():
    header = (tools_folder() / "counts" / "drivers.h").read_text()
    assert set(re.findall(r'"(\w+)"', header)) == crashes._SHELLS | crashes._WRAPPERS


@pytest.mark.parametrize(
    ("mnemonic", "sets"),
    [
        ("JNZ", "I86"),
        ("ADD_LOCK", "I86"),
        ("REP_MOVSQ", "LONGMODE"),
        ("MOVSD", "I386"),
        ("MOVSD_XMM", "SSE2"),
        ("PSHUFB", "SSSE3 SSSE3MMX"),
        ("PMULLD", "SSE4"),
        ("CRC32", "SSE42"),
        ("VPGATHERDD", "AVX2GATHER AVX512F"),
        ("KMOVB", "AVX512DQ"),
        ("TDPHF8PS", "AMX_FP8"),
        ("VADDBF16", "AVX10_2_BF16"),
    ],
)
def test_mnemonics_are_spelt_and_placed_as_in_xed(mnemonic, sets):
    assert mnemonics.sets_by_mnemonic()[mnemonic] == set(sets.split())


@pytest.mark.parametrize(
    ("flag", "own"),
    [
        ("hsw", "AVX2 AVX2GATHER FMA"),
        ("bdw", "AVX2 AVX2GATHER FMA"),
        ("clx", "AVX512_VNNI"),
        ("srf", "AVX_IFMA AVX_NE_CONVERT AVX_VNNI_INT8"),
    ],
)
def test_a_chips_own_sets_are_those_over_its_ancestors(flag, own):
    assert chips.by_flag()[flag].own_sets == set(own.split())


def test_importing_the_axis_reads_no_table_and_no_decoder():
    code = (
        "import sys; from orchestrator.axes.tier import TierAxis; TierAxis();"
        "from orchestrator.axes.tier.isa.x86 import chips, mnemonics;"
        "print(chips.by_flag.cache_info().currsize, mnemonics.sets_by_mnemonic.cache_info().currsize,"
        "'iced_x86' in sys.modules)"
    )
    root = generate_mnemonics.TARGET.parents[3]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "0 0 False\n"
