import tomllib
from dataclasses import replace

import pytest

from orchestrator.model import Outcome, Verdict, Witness

BASE = [("MOV", "I86", 9000), ("PXOR", "SSE2", 300)]
AVX2 = [*BASE, ("VPMADDUBSW", "AVX2", 32768)]
AMX = [*AVX2, ("TDPBUSD", "AMX_INT8", 64), ("TILELOADD", "AMX_TILE", 80), ("VPADDD", "AVX512F_512", 5000)]
SPR = "spr (Sapphire Rapids)"
TDPBUSD = [Witness("TDPBUSD")]


def chip_error(instruction):
    return f"TID 0 SDE-ERROR: Executed instruction not valid for specified chip (HASWELL): {instruction}\n"


@pytest.fixture
def launch(tmp_path, mix_text):
    """Leave what one launch would."""

    def leave(rows=None, **files):
        folder = tmp_path / "evidence" / "tier" / str(len(list(tmp_path.glob("evidence/tier/*"))))
        folder.mkdir(parents=True)
        for name, text in ({} if rows is None else {"mix": mix_text(*rows)}).items() | files.items():
            (folder / f"{name.replace('_', '-')}.txt").write_text(text)

    return leave


@pytest.fixture
def judge(axis, make_cell, bare_plan, container, tmp_path):
    def judged(flag, witnesses, *, status=0, wrap=True, suite="gemm", run="./gemm", **keys):
        cell = make_cell(flag, witnesses, suite=suite, run=run, engine="bochs", **keys)
        plan = axis.plan(cell, replace(bare_plan, wrap=wrap, run=run), container)
        outcome = Outcome(
            status=status,
            log=tmp_path,
            files=tmp_path,
            evidence=tmp_path / "evidence",
        )
        return axis.judge(cell, plan, outcome)

    return judged


def test_witnesses_that_hold_pass_with_all_the_evidence(launch, judge):
    launch(AMX)
    evidence = judge("spr", [Witness("TDPBUSD", 64), Witness("AVX512F"), Witness("AVX_VNNI", 0)])
    assert (evidence.axis, evidence.verdict, evidence.reason) == ("tier", Verdict.PASSED, "")
    assert evidence.summary == "TDPBUSD 64, AVX512F 5000, AVX_VNNI 0"
    assert evidence.witnesses == {"TDPBUSD": 64, "AVX512F": 5000, "AVX_VNNI": 0}
    assert evidence.counts == {name: count for name, _, count in AMX} | {
        f"set:{isa_set.removesuffix('_512')}": count for _, isa_set, count in AMX
    } | {"set:AVX512F_512": 5000}
    unchecked = "registers and state, which the Bochs emulator cannot watch"
    assert evidence.facts == {"engine": "bochs", "engine_version": "3.0", "unchecked": unchecked}
    assert evidence.covered == ("AMX_INT8", "AMX_TILE", "AVX2", "AVX512F", "SSE2")
    assert {"AMX_BF16", "AVX_VNNI"} <= set(evidence.uncovered)
    assert {"AVX_VNNI_INT8", "BMI2", "AVX2"}.isdisjoint(evidence.uncovered)


def test_launches_add_up(launch, judge):
    for rows in (AMX, BASE, AMX):
        launch(rows)
    evidence = judge("spr", [Witness("AMX_INT8", 128)])
    assert (evidence.verdict, evidence.witnesses) == (Verdict.PASSED, {"AMX_INT8": 128})


@pytest.mark.parametrize(
    ("witness", "reason"),
    [
        (
            Witness("TDPBUSD", 65),
            f"only 64 TDPBUSD instructions ran on {SPR}, and the witness asks for at least 65\n",
        ),
        (Witness("AMX_BF16"), f"no AMX_BF16 instruction ran on {SPR}\n"),
        (
            Witness("VPMADDUBSW", 0),
            f"32768 VPMADDUBSW instructions ran on {SPR}, which the witness `VPMADDUBSW == 0` forbids\n",
        ),
    ],
)
def test_one_witness_that_falls_short_is_unproven(launch, judge, witness, reason):
    launch(AMX)
    evidence = judge("spr", [Witness("AVX2"), witness])
    assert evidence.verdict == Verdict.UNPROVEN
    assert evidence.reason.startswith(reason)


def test_a_fallback_is_named(launch, judge):
    launch(AVX2)
    assert judge("spr", TDPBUSD).reason.splitlines() == [
        "no TDPBUSD instruction ran on spr (Sapphire Rapids)",
        "the code under test ran AVX2 (32768 times) and SSE2 (300 times)",
        "its instructions included VPMADDUBSW (32768 times) and PXOR (300 times)",
        "it ran none of the sets that spr adds to older chips: "
        "AMX_BF16, AMX_INT8, AVX512_BF16, AVX512_FP16 or AVX_VNNI",
        "hint: check that `run` reaches the TDPBUSD kernel, and that the dispatcher picks it on this chip",
    ]


def test_no_witness_is_unproven_and_lists_the_tiers_own_instructions_first(launch, judge):
    launch(AMX)
    evidence = judge("spr", None)
    assert (evidence.verdict, evidence.summary) == (Verdict.UNPROVEN, "no witness")
    assert evidence.reason == (
        "the cell has no witness, so nothing says what must run on spr (Sapphire Rapids)\n"
        "the code under test ran AMX_INT8 (64 times), AMX_TILE (80 times), AVX512F (5000 times) "
        "and AVX2 (32768 times)\n"
        "its instructions included TDPBUSD (64 times), TILELOADD (80 times), VPADDD (5000 times) "
        "and VPMADDUBSW (32768 times)\n"
        "hint: if AMX_INT8 is what you mean to test, run `proofmatrix learn`, or "
        'add under [suite.gemm.when."tier=spr"]: witness = ["AMX_INT8"]'
    )


def test_zeros_alone_are_unproven_and_the_line_to_paste_keeps_them(launch, judge):
    launch(AMX)
    evidence = judge("spr", [Witness("AVX_VNNI", 0)], suite="a.b")
    assert evidence.verdict == Verdict.UNPROVEN
    pasted = tomllib.loads(evidence.reason.partition("add under ")[2].replace(": ", "\n"))
    assert pasted == {"suite": {"a.b": {"when": {"tier=spr": {"witness": ["AMX_INT8", "AVX_VNNI == 0"]}}}}}


def test_a_lower_chips_set_is_not_offered_as_a_witness(launch, judge):
    launch(AVX2)
    assert judge("spr", None).reason.endswith("or names a better kernel that did not")


@pytest.mark.parametrize("rows", [BASE[:1], BASE])
def test_scalar_and_baseline_code_gets_no_witness_to_paste(launch, judge, rows):
    launch(rows)
    reason = judge("hsw", None).reason
    assert "witness = " not in reason
    assert ("ran no vector instruction at all" in reason) == (rows != BASE)


def test_an_empty_list_asks_no_evidence(launch, judge):
    launch(BASE)
    evidence = judge("spr", [])
    assert (evidence.verdict, evidence.summary) == (Verdict.PASSED, "no evidence asked")


def test_a_histogram_of_nothing_is_unproven(launch, judge):
    launch([])
    assert judge("spr", []).verdict == Verdict.UNPROVEN


@pytest.mark.parametrize("witnesses", [TDPBUSD, []])
@pytest.mark.parametrize("files", [{}, {"mix": ""}, {"mix": "# Mix output version 10\n"}])
def test_one_launch_without_counts_spoils_the_rest(launch, judge, witnesses, files):
    launch(AMX)
    launch(**files)
    ended = judge("spr", witnesses)
    assert ended.verdict == Verdict.ERROR
    assert "without complete counts: tier/1/mix.txt: " in ended.reason
    assert judge("spr", witnesses, status=None).verdict == Verdict.UNPROVEN


@pytest.mark.parametrize(
    ("how", "verdict"),
    [
        ({}, Verdict.ERROR),
        ({"wrap": False}, Verdict.UNPROVEN),
        ({"status": None}, Verdict.UNPROVEN),
    ],
)
def test_no_launch_is_never_green(judge, how, verdict):
    assert judge("spr", [], **how).verdict == verdict


@pytest.mark.parametrize(("text", "said"), [("guest panic\n", "guest panic"), ("", "it gave no reason")])
def test_our_own_fault_is_an_error_whatever_else_happened(launch, judge, text, said):
    launch(AMX, emulator_error=text, sde_error=chip_error("0x1 vaddps"))
    evidence = judge("spr", TDPBUSD)
    assert (evidence.verdict, evidence.reason) == (Verdict.ERROR, f"the emulator failed: {said}")


def test_an_error_that_we_cannot_read_is_not_ignored(launch, judge):
    launch(AMX, sde_error="SDE-ERROR: something new\n")
    evidence = judge("spr", TDPBUSD)
    assert evidence.verdict == Verdict.ERROR
    assert "something new" in evidence.reason


def test_an_emulator_that_allows_too_much_is_an_error(launch, judge):
    launch([*AVX2, ("VPDPWSUD", "AVX_VNNI_INT16", 1)])
    evidence = judge("srf", [Witness("AVX2")])
    assert evidence.verdict == Verdict.ERROR
    assert evidence.reason == "the emulator executed AVX_VNNI_INT16, which srf (Sierra Forest) lacks"


@pytest.mark.parametrize(
    ("flag", "instruction", "reason"),
    [
        ("hsw", "0x4c vaddps", "VADDPS at 0x4c: this form needs AVX512F, which hsw (Haswell) lacks"),
        ("hsw", "0x4c: rdpid rax", "RDPID at 0x4c: it needs RDPID, which hsw (Haswell) lacks"),
        ("hsw", "0x4c vpdpbusd", "VPDPBUSD at 0x4c: it needs AVX512_VNNI or AVX_VNNI, which hsw"),
        ("srf", "0x4c tileloadd\nImage: /a b", "TILELOADD at 0x4c in /a b: it needs AMX_TILE, which srf"),
        ("spr", "0x4c tileloadd", "spr (Sapphire Rapids) has AMX_TILE, but a process must first ask for AMX"),
        ("spr", "0x4c ud2", "UD2 at 0x4c: the program's own trap"),
        ("spr", "0x4c lock nop", "NOP at 0x4c: spr (Sapphire Rapids) has FAT_NOP and I86, but refuses"),
        ("hsw", "0x4c vprotb", "VPROTB at 0x4c: hsw (Haswell) cannot execute it"),
        ("hsw", "0x4c unknown", "illegal instruction at 0x4c: hsw (Haswell) cannot execute it"),
        ("hsw", "0x4c (bad)", "illegal instruction at 0x4c: hsw (Haswell) cannot execute it"),
    ],
)
def test_an_illegal_instruction_fails_even_a_run_that_exits_0(launch, judge, flag, instruction, reason):
    launch(AVX2, sde_error=chip_error(instruction))
    evidence = judge(flag, [Witness("AVX2")])
    assert evidence.verdict == Verdict.FAILED
    assert reason in evidence.reason


def test_a_trap_whose_parent_is_unknown_needs_may_crash(launch, judge):
    launch(AVX2, sde_error=chip_error("0x4c ud2\nImage: deaths"))
    failed = judge("hsw", [Witness("AVX2")], may_crash=("other",))
    assert failed.verdict == Verdict.FAILED
    assert failed.reason.endswith('may_crash = ["deaths"]')
    assert judge("hsw", [Witness("AVX2")], may_crash=("deaths",)).verdict == Verdict.PASSED


def test_each_illegal_instruction_is_named_once_even_without_counts(launch, judge):
    launch(sde_error="".join(map(chip_error, ["0x1 kmovw", "0x2 kmovw", "0x3 vpermb"])))
    evidence = judge("hsw", [])
    assert (evidence.verdict, evidence.summary) == (Verdict.FAILED, "illegal KMOVW")
    assert evidence.reason == (
        "illegal instruction KMOVW at 0x1: it needs AVX512F, which hsw (Haswell) lacks; "
        "other processes died of illegal VPERMB"
    )


def test_a_mention_of_the_tunables_in_run_does_not_excuse_their_loss(launch, judge):
    launch(AMX, glibc_exceptions="dropped ./t\n")
    evidence = judge("spr", [Witness("AVX512F_512")], run="env -u GLIBC_TUNABLES ./t")
    assert evidence.verdict == Verdict.UNPROVEN
    assert evidence.reason.startswith("t started without GLIBC_TUNABLES")
