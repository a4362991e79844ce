"""The chips that only the translator can be, and what Linux shows of every chip."""

import json
import os

import pytest

from orchestrator.axes.tier.isa import find_chip
from tests.emulator.test_emulator_chips import BITS, STATES_OF_XCR0, VECTOR_STATES, forms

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


@pytest.mark.parametrize(
    "command",
    [
        "cd /proc; cat cpuinfo",
        "cat /proc/self/../cpuinfo",
        "cat //proc/./cpuinfo",
        "ln -s /proc/cpuinfo link; cat link",
        "cat </proc/self/root/proc/cpuinfo",
    ],
)
def test_cpuinfo_describes_the_chip_by_any_path(translator, command):
    shown = translator(f"launch -nhm -- sh -c '{command}'").stdout
    assert (b"i7 CPU         860" in shown, b"avx" in shown) == (True, False)


def test_sys_lists_only_the_caches_of_the_chip(translator):
    run = translator(
        "launch -slm -- sh -c 'cd /sys/devices/system/cpu/cpu0/cache; cat */size; test -e index3'"
    )
    assert (run.stdout.split(), run.status) == ([b"24K", b"32K", b"1024K"], 1)


@pytest.mark.parametrize(
    ("flag", "leaf", "register", "value"),
    [
        ("adl", "7, 0", "d >> 15 & 1", 1),
        ("srf", "7, 0", "d >> 15 & 1", 0),
        ("adl", "0x1a, 0", "a", 0x40000001),
        ("skx", "0xd, 5", "b", 1088),
        ("zen4", "0xd, 5", "b", 832),
        ("zen3", "0xd, 0", "b", 2440),
        ("spr", "0xd, 18", "c", 6),
        ("spr", "0xd, 1", "b", 10752),
    ],
)
def test_the_hybrid_bit_and_the_xsave_layout_are_those_of_real_chips(translator, flag, leaf, register, value):
    source = f"""
        #include <cpuid.h>
        #include <stdio.h>
        int main(void) {{
            unsigned a, b, c, d;
            __get_cpuid_count({leaf}, &a, &b, &c, &d);
            printf("%u", {register});
        }}
    """
    run = translator(f"gcc -o ask ask.c && launch -{flag} -- ./ask", files={"ask.c": source})
    assert int(run.stdout) == value
