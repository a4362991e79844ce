"""The chips that only the translator can be, and that its Intel chips are those of Bochs."""

import json
import os

import pytest

from orchestrator.axes.tier.isa import find_chip
from tests.emulator.test_emulator_chips import BITS, SERVED, STATES_OF_XCR0, VECTOR_STATES, forms

CHIPS = [
    *("zen2", "zen3", "zen4", "zen5", "hsw+os-no-avx", "skx+os-no-avx512", "spr+os-no-amx", "gnr+no-avx2"),
    *("spr+no-aes", "spr+no-avx512bw", "spr+no-avx512cd+no-vpclmulqdq", "spr+no-sse4", "arl+no-xsave"),
]
BITS_WITH_AMDS = BITS | {"SSE4A": ("80000001.0", "ecx", 6)}


@pytest.fixture(scope="module", params=CHIPS)
def probed(request, translator):
    chip, lines = find_chip(request.param), "".join(f"{code.hex()}\n" for code, _, _ in forms())
    run = translator(f"launch -{chip.flag} -- probe <forms", files={"forms": lines})
    assert (run.status, run.stderr) == (0, b"")
    return chip, json.loads(run.stdout)


def test_cpuid_hides_a_missing_set_and_not_one_that_the_system_turned_off(probed):
    chip, found = probed
    hardware = find_chip("+".join(word for word in chip.flag.split("+") if not word.startswith("os-")))
    announced = {name for name, (leaf, reg, bit) in BITS_WITH_AMDS.items() if found[leaf][reg] >> bit & 1}
    assert announced == hardware.sets & BITS_WITH_AMDS.keys()


def test_xcr0_has_only_the_registers_that_can_be_used(probed):
    chip, found = probed
    assert found["xcr0"] & VECTOR_STATES == sum(STATES_OF_XCR0.get(name, 0) for name in chip.sets)


def test_exactly_the_instructions_of_the_remaining_sets_run(probed):
    chip, found = probed
    outcomes = zip(forms(), found["illegal"], strict=True)
    assert [
        text for (_, text, sets), illegal in outcomes if (illegal == "1") != chip.sets.isdisjoint(sets)
    ] == []


def cpuinfo(shell, flag):
    lines = shell(f"launch -{flag} -- cat /proc/cpuinfo").stdout.decode().splitlines()
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


@pytest.mark.parametrize(
    ("flag", "family", "model"), [("zen2", 23, 49), ("zen3", 25, 1), ("zen4", 25, 17), ("zen5", 26, 2)]
)
def test_the_compiler_and_linux_recognise_amds_chips(translator, flag, family, model):
    shown = cpuinfo(translator, flag)
    assert (shown["vendor_id"], shown["cpu family"], shown["model"]) == (
        "AuthenticAMD",
        str(family),
        str(model),
    )
    native = translator(f"launch -{flag} -- gcc -march=native -### -E - 2>&1 </dev/null").stdout.decode()
    assert f"-march=znver{flag[-1]}" in native


def test_linux_does_not_show_what_it_has_turned_off(translator):
    assert {"avx2", "avx512f"} <= set(cpuinfo(translator, "skx")["flags"].split())
    flags = cpuinfo(translator, "skx+os-no-avx512")["flags"].split()
    assert "avx2" in flags
    assert [flag for flag in flags if flag.startswith("avx512")] == []


@pytest.mark.parametrize("flag", ["skx+no-sse2", "skx+avx2", "skx+os-no-sse", "zen9"])
def test_an_unknown_modifier_runs_nothing(translator, flag):
    run = translator(f"launch -{flag} -- echo ran")
    assert (run.stdout, flag.encode() in run.stderr) == (b"", True)


@pytest.mark.parametrize("flag", ["hsw", "spr", "zen4"])
def test_the_topology_counts_the_real_processors(translator, flag):
    source = """
        #include <cpuid.h>
        #include <stdio.h>
        int main(void) {
            unsigned a, threads, cores, c, d;
            __cpuid_count(0xb, 0, a, threads, c, d);
            __cpuid_count(0xb, 1, a, cores, c, d);
            printf("%u %u", threads, cores);
        }
    """
    run = translator(f"gcc -o count count.c && launch -{flag} -- ./count", files={"count.c": source})
    assert run.stdout.split() == [b"1", str(os.sysconf("SC_NPROCESSORS_CONF")).encode()]


@pytest.mark.parametrize("flag", ["snr", "hsw", "gnr", "lnl"])
def test_an_intel_chip_has_the_caches_and_features_that_bochs_gives_it(translator, bochs, flag):
    assert flag in SERVED
    script = f"launch -{flag} -- sh -c 'probe </dev/null; getconf -a | grep CACHE'"
    answers = [shell(script).stdout.split(b"\n", 1) for shell in (translator, bochs)]
    (ours, our_caches), (theirs, their_caches) = answers
    assert our_caches == their_caches != b""
    for leaf in ("7.0", "7.1", "24.0", "80000001.0"):
        assert json.loads(ours)[leaf] == json.loads(theirs)[leaf]
