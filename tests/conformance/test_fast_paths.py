"""The translator's fast paths, against Bochs's handlers in the same translator."""

import os
import random
import re

import pytest

from tests.conformance.blocks import (
    PAGE,
    Block,
    every_immediate,
    in_memory,
    pools,
    sequences,
    single_instructions,
    variants,
    without_base,
)
from tests.conformance.cases import cases_of
from tests.conformance.forms import vector_forms
from tests.conformance.references import APPROXIMATE, BASELINE
from tests.conformance.state import join
from tests.conformance.suite import chip_of

COPIES, ROUNDS = int(os.environ.get("CONFORMANCE_ROUNDS", "2")) // 2 or 1, 16
#: Out of the reach of 32 bits from the translations, within it, and where 32 bits are the whole address.
FAR, NEAR, LOW = 0x2000_0000_0000, 0, 0x1000_0000
MOST_SHOWN = 8
WITH_AND_WITHOUT = ((), ("-no_fast_paths",))
ON_A_HANDLER = re.compile(r"V?SHA.*|VSM3.*|V?R(CP|SQRT)SS")


def is_emulated(form):
    """Return whether the translator emulates the form on some host."""
    is_approximate = any(re.fullmatch(pattern, form.mnemonic) for pattern in APPROXIMATE)
    is_tile = any(feature.startswith("AMX") for feature in form.features)
    return (is_approximate or not form.features <= BASELINE) and not is_tile


def forms_on(chip):
    return [form for form in vector_forms() if chip_of(form) == chip and is_emulated(form)]


class Comparison:
    """Runs the same blocks with the fast paths and without."""

    def __init__(self, host, chip, blocks, options=(), address=FAR, ways=WITH_AND_WITHOUT):
        self.host, self.chip, self.blocks = host, chip, list(blocks)
        self.options = [(*options, *each) for each in ways]
        self.command = f"./blocks {ROUNDS} {address} <input"
        host.put("pools", pools())
        host.put("input", b"".join(block.record(at) for at, block in enumerate(self.blocks)))
        self.fast, self.reference = self.both(self.command)

    def both(self, command):
        return [
            self.host.using("translator", *options).run(self.chip, command).decode().splitlines()
            for options in self.options
        ]

    def faults(self):
        return sum(int(line.split()[1]) for line in self.reference)

    def unreached(self):
        """Return the mnemonics of the blocks in which no tame round ran to its end on a fast path."""
        machines = self.host.using(
            "translator", *self.options[0], "-no_fallbacks", "-slow_instructions", "slow"
        )
        lines = machines.run(self.chip, self.command).decode().splitlines()
        names = {line.split()[1] for line in self.host.get("slow").decode().splitlines()}
        for block, line in zip(self.blocks, lines, strict=True):
            if not int(line.split()[2]):
                names.add(block.forms[0].mnemonic)
        return names

    def wrong(self):
        results = zip(self.blocks, self.fast, self.reference, strict=True)
        return [block for block, fast, reference in results if fast != reference]

    def explain(self, block):
        """Describe the first round in which the block differs."""
        self.host.put("input", block.record(0))
        lines = list(zip(*self.both(f"{self.command} dump"), strict=True))
        each = len(lines) // ROUNDS
        for start in range(0, len(lines), each):
            one_round = lines[start : start + each]
            if differences := [f"got  {got}\nnot  {right}" for got, right in one_round if got != right]:
                named = {f"zmm{n}" for n in re.findall(r"mm(\d+)", str(block))} | {"rest"}
                named |= set(re.findall(r"k\d", str(block)))
                inputs = [f"had {line}" for line, _ in one_round[: each // 2] if line.split()[1] in named]
                return "\n".join([str(block), *inputs, *differences])
        return f"{block} differs only among the other blocks"

    def assert_equal(self):
        wrong = self.wrong()
        by_name = {block.forms[0].mnemonic: block for block in wrong}
        shown = [self.explain(block) for block in list(by_name.values())[:MOST_SHOWN]]
        assert not wrong, f"{len(wrong)} blocks differ, starting with {' '.join(by_name)}\n\n" + "\n\n".join(
            shown
        )

    def assert_equal_and_reached(self):
        """A fast path that left every input to the reference would equal it too."""
        assert {name for name in self.unreached() if not ON_A_HANDLER.fullmatch(name)} == set()
        self.assert_equal()


@pytest.mark.parametrize("chip", ["spr", "arl", "tgl"])
def test_each_instruction_equals_the_reference(host, chip):
    comparison = Comparison(host, chip, single_instructions(forms_on(chip), COPIES), ["-avx2_host"])
    comparison.assert_equal_and_reached()
    assert 0.05 < comparison.faults() / (ROUNDS * len(comparison.blocks)) < 0.5


def test_every_immediate_equals_the_reference(host):
    Comparison(host, "spr", every_immediate(forms_on("spr")), ["-avx2_host"]).assert_equal_and_reached()


@pytest.mark.parametrize("address", [NEAR, LOW])
def test_operands_relative_to_rip_equal_the_reference_at_any_distance(host, address):
    blocks = in_memory(forms_on("spr"), share_relative_to_rip=1)
    Comparison(host, "spr", blocks, address=address).assert_equal_and_reached()


def test_operands_without_a_base_equal_the_reference(host):
    Comparison(host, "spr", without_base(forms_on("spr"), LOW + PAGE), address=LOW).assert_equal_and_reached()


def test_a_block_that_is_left_to_the_reference_is_not_reached(host):
    forms = {form.name: form for form in forms_on("spr")}
    of_nans = Block(random.Random(1)).add(
        forms["EVEX_VPTERNLOGD_ZMM_K1Z_ZMM_ZMMM512B32_IMM8"], "registers", None
    )
    of_nans.instructions[0].immediate8 = 0xFF
    of_nans.add(forms["EVEX_VRSQRT14PS_ZMM_K1Z_ZMMM512B32"], "registers", None)
    of_nans.instructions[1].op1_register = of_nans.instructions[0].op0_register
    assert Comparison(host, "spr", [of_nans]).unreached() == {"VPTERNLOGD"}


def test_a_host_without_aes_gives_the_same_results(host):
    forms = [form for form in vector_forms() if re.search("AES|CLMUL|GF2P8|SM4", form.mnemonic)]
    for chip in ("spr", "arl"):
        blocks = single_instructions([form for form in forms if chip_of(form) == chip], COPIES)
        Comparison(host, chip, blocks, ways=[("-avx2_host", "-host_lacks", "aes"), ()]).assert_equal()


def test_blocks_that_mix_native_inline_and_emulated_instructions_equal_the_reference(host):
    # These have operands that a block does not choose, or results that are undefined.
    left_out = re.compile(r".*(GATHER|SCATTER|STR[IM]|BLENDV|SHA|MULX)")
    forms = [form for form in vector_forms() if chip_of(form) == "spr" and not left_out.match(form.mnemonic)]
    emulated = [form for form in forms if is_emulated(form)]
    groups = [
        emulated,
        [form for form in emulated if form.is_evex and form.info.l == 2],
        [form for form in emulated if re.match("K|VPCMP|VMOV", form.mnemonic)],
        [form for form in forms if form.features <= BASELINE],
    ]
    Comparison(host, "spr", sequences(groups, 3000 * COPIES)).assert_equal()


def test_tile_products_of_odd_numbers_equal_the_reference(host):
    fast, reference = (
        host.using("translator", *options).run("gnrd", "./tiles amx odd") for options in WITH_AND_WITHOUT
    )
    assert fast.splitlines() == reference.splitlines()
    assert fast != host.using("translator").run("gnrd", "./tiles amx")


def test_only_instructions_without_a_fast_path_are_listed_as_slow(host):
    """This also shows that the comparisons above are between two different ways of running."""
    forms = [form for form in forms_on("spr") if form.is_evex or form.mnemonic in ("VRCPPS", "VRCPSS")]
    host.put("pools", pools())
    rng = random.Random(1)
    blocks = [Block(rng).add(form, *variants(form)[end]) for form in forms for end in (0, -1)]
    host.put("input", b"".join(block.record(at) for at, block in enumerate(blocks)))

    def slow_counts(*options):
        machines = host.using("translator", "-slow_instructions", "slow", *options)
        machines.run("spr", f"./blocks 1 {FAR} <input")
        rows = map(str.split, host.get("slow").decode().splitlines())
        return [(int(count), mnemonic) for count, mnemonic, _ in rows]

    assert {mnemonic for _, mnemonic in slow_counts()} == {"VRCPSS"}
    without = slow_counts("-no_fast_paths")
    assert {mnemonic for _, mnemonic in without} >= {"VPERMB", "VPCONFLICTD", "VFMADD231PH", "VRCPPS"}
    assert without == sorted(without, key=lambda row: -row[0])


def test_approximations_have_bochss_values_whatever_the_host(host):
    forms = [form for form in vector_forms() if re.fullmatch(r"V?R(CP|SQRT)(14)?[PS][SD]", form.mnemonic)]
    cases = [case for form in forms for case in cases_of(form, rounds=2, flush=True)]
    translated, on_bochs = (host.using(emulator).step("skx", cases) for emulator in ("translator", "bochs"))
    assert translated == on_bochs


def test_fused_products_of_fp16_are_rounded_once(host):
    """Seeded inputs seldom round a float onto a denormal half, or midway between two halves."""
    tie = (0x5420, 0x5410, 0x0400)  # 66 * 65 + 2**-14
    nearly_denormal = (0x0C01, 0x0BFE, 0x0400)  # (1 - 2**-20) * 2**-24 + 2**-14
    denormal = (0x2000, 0x2100, 0x0401)
    rng = random.Random(1)
    forms = [form for form in forms_on("spr") if re.fullmatch("VF.*(231|ADDC)[PS]H", form.mnemonic)]
    cases = [case for form in forms for case in cases_of(form, rounds=3, flush=True)]
    for case in cases:
        first, second, addend = rng.choice((tie, nearly_denormal, denormal))
        for position, magnitude in enumerate((addend, first, second)):
            case.values[position] = join([magnitude | rng.choice((0, 0x8000)) for _ in range(32)], 2)
    fast, reference = (host.using("translator", *options).step("spr", cases) for options in WITH_AND_WITHOUT)
    assert fast == reference
