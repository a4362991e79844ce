"""Which chips a binary's sets call for."""

import pytest

from orchestrator.axes.tier import emulators, isa
from orchestrator.axes.tier.scan.chips import Advice, chips_for

X86, ARM, RISCV = (isa.architectures()[name] for name in ("amd64", "arm64", "riscv64"))


@pytest.mark.parametrize(
    ("architecture", "sets", "having", "added"),
    [
        (X86, "SSE2", "hsw", ""),
        (X86, "AVX AVX2", "", "p4p snb hsw"),
        (X86, "AVX AVX2", "zen3 nhm cortex-a53", "snb"),
        (X86, "AVX2 AVX512F", "hsw skx", "p4p skx+os-no-avx512"),
        (X86, "AVX2 AVX512F", "p4p spr+os-no-avx512", "hsw skx"),
        (X86, "AVX2 AVX512F AVX512_GFNI", "p4p hsw skx", "icl icl+os-no-avx512"),
        (X86, "AVX2 FMA4", "p4p hsw", ""),
        (ARM, "NEON", "neoverse-n1", ""),
        (ARM, "NEON SVE", "", "cortex-a53 neoverse-v2 a64fx"),
        (ARM, "NEON SVE", "cortex-a53 neoverse-n2", "a64fx"),
        (RISCV, "RVV", "rva23+vlen128", "rv64gc rva23+vlen256"),
    ],
)
def test_one_chip_is_added_for_each_way_in_which_chips_differ(architecture, sets, having, added):
    chips = [isa.find_chip(flag) for flag in having.split()]
    assert chips_for(architecture, sets.split(), chips) == added.split()


@pytest.mark.parametrize("architecture", isa.architectures().values(), ids=isa.architectures())
def test_every_chip_is_stood_for_and_a_second_round_adds_nothing(architecture):
    sets = frozenset().union(*(chip.vector_sets for chip in architecture.chips().values()))
    sets -= architecture.ordinary_sets
    chips = [isa.find_chip(flag) for flag in chips_for(architecture, sets)]
    free = [chip for chip in architecture.chips().values() if chip.flag in emulators.free_flags()]
    assert {chip.sets & sets for chip in free} <= {chip.sets & sets for chip in chips}
    assert chips_for(architecture, sets, chips) == []


def test_a_kernel_that_only_calls_its_sets_code_is_advised_by_its_name():
    advice = Advice(X86, ["AVX", "AVX2", "AVX512F", "AVX512_VPCLMULQDQ"])
    names = ("crc_vpclmulqdq", "inflateAVX2", "fft_avx512_7", "crc_gfni")
    assert [advice.chips_that_pick(["AVX"], name)[0] for name in names] == ["icl", "hsw", "skx", "snb"]


def test_a_newer_chip_will_do_unless_the_binary_has_something_better_for_it():
    assert "hsw" in Advice(X86, ["AVX", "AVX512F"]).chips_that_pick(["AVX"])
    assert Advice(X86, ["AVX", "AVX2"]).chips_that_pick(["AVX"]) == ("snb", "ivb")
    assert Advice(X86, ["FMA4"]).chips_that_pick(["FMA4"]) == ()
