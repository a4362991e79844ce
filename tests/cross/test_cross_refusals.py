"""No chip runs or counts an instruction that it should not. QEMU's own checks of features have gaps."""

import itertools

import pytest

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.emulators import histogram
from orchestrator.axes.tier.isa.words import name_words


def power_words():
    # Instructions with one operand keep their opcode where another would be.
    for opcode, low in itertools.product((4, 19, 31, 57, 59, 60, 61, 63), range(1 << 11)):
        for source in range(32) if opcode in (4, 60, 63) else (0, 8):
            yield opcode << 26 | 4 << 21 | source << 16 | 6 << 11 | low


def ibmz_words():
    for first, modes, size, last in itertools.product((0xE6, 0xE7), (0, 1, 8, 0x10), range(5), range(256)):
        yield int.from_bytes(bytes([first, 0x02, 0, modes, size << 4, last]), "little")
    for second in range(256):
        yield int.from_bytes(bytes([0xB9, second, 0, 0x24]), "little")


def loongarch_words():
    return range(0x74000022, 0x78000000, 1 << 10)


SWEEPS = {
    "ppc64el": (power_words, ["power8", "power9", "power10+no-mma"]),
    "s390x": (ibmz_words, ["z13+no-vx", "z13", "z14"]),
    "loong64": (loongarch_words, ["la364"]),
}


@pytest.mark.parametrize("name", SWEEPS)
def test_a_chip_refuses_every_mnemonic_of_the_sets_that_it_lacks(machine_of, name):
    words, flags = SWEEPS[name]
    machine = machine_of(name)
    names = name_words(isa.architectures()[name], [(word, 0) for word in words()], machine.ask)
    examples = {named: word for (word, _), named in names.items() if named.mnemonic != "UNKNOWN"}
    script, files = "$CC -O1 refused.c -o refused\n", {}
    for number, flag in enumerate(flags):
        lacking = [named for named in examples if not isa.find_chip(flag).sets.issuperset(named.sets)]
        files[f"words{number}"] = "".join(f"{examples[named]:x} {named.mnemonic}\n" for named in lacking)
        script += f"echo == {flag}; $launch -{flag} -- ./refused <words{number}\n"
    answers = machine.sections(script, files)
    for flag, words in zip(flags, files.values(), strict=True):
        lines = answers[flag].splitlines()
        assert len(lines) == len(words.splitlines()) > 20
        assert [line for line in lines if not line.startswith("refused ")] == [], flag


def test_an_instruction_whose_condition_fails_is_not_counted(machine_of):
    script = (
        "$CC conditions.S -o conditions; $launch -cortex-a15 -omix mix -- ./conditions; echo == mix; cat mix"
    )
    lines = machine_of("armhf").sections(script)["mix"].splitlines()
    counted = histogram.parse(lines, isa.architectures()["armhf"]).mnemonics
    assert (counted["VFMA.F32"], counted["UDIV"]) == (2, 2)
    assert counted.keys().isdisjoint({"VFMS.F32", "VADD.I32"})
