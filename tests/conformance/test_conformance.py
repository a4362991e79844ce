"""Each emulator's results, against the host's CPU and against scalar arithmetic."""

import re
from collections import Counter
from signal import SIGSEGV

import pytest

from tests.conformance.cases import Case, cases_of
from tests.conformance.forms import vector_forms
from tests.conformance.references import differences, from_model, method_of
from tests.conformance.state import OFFSETS, State
from tests.support import REPOSITORY

CHIPS = ["spr", "arl", "tgl"]
FORMS = {form.name: form for form in vector_forms()}


def assert_conforms(trial, comparisons, forms):
    wrong, compared = trial.faults(comparisons)
    assert not wrong, f"{len(wrong)} forms differ:\n" + "\n".join(wrong)
    assert compared == set(forms)


@pytest.mark.parametrize("chip", CHIPS)
def test_forms_that_the_host_has_equal_the_hosts(trial_on, machines, chip):
    trial = trial_on(chip)
    forms = [form for form in trial.forms if form.features <= machines.host_features]
    if not forms:
        pytest.skip(f"the host's CPU has none of the sets for which {chip} is booted")
    assert_conforms(trial, trial.against_host(), forms)


def test_wider_and_masked_forms_equal_their_twins_on_the_host(trial_on):
    trial = trial_on("spr")
    assert_conforms(
        trial, trial.against_twins(), [form for form in FORMS.values() if method_of(form) == "twin"]
    )


@pytest.mark.parametrize("chip", CHIPS)
def test_the_other_forms_equal_scalar_arithmetic(trial_on, chip):
    trial = trial_on(chip)
    assert_conforms(
        trial, trial.against_models(), [form for form in trial.forms if method_of(form) == "scalar"]
    )


def test_restoring_the_initial_state_resets_the_rounding_mode(machines):
    assert machines.run("spr", "./fresh") == b"0x1f80\n"


def test_a_masked_broadcast_reads_only_the_elements_that_it_needs(machines):
    forms = [form for form in FORMS.values() if re.fullmatch(r"VBROADCAST[FI]\d\dX\d", form.mnemonic)]
    # Only the first half of each tuple lies before the forbidden page.
    for mask_of, signal in ((lambda half: 1 << half - 1, 0), (lambda half: 1 << half, SIGSEGV)):
        cases = [
            Case(
                form,
                [bytes(64)] * 2,
                0,
                0x1F80,
                "tail",
                "zero",
                mask_of(form.memory_size // 2 // form.element),
            )
            for form in forms
        ]
        assert {outcome.number("signal") for outcome in machines.step("spr", cases)} == {signal}


@pytest.mark.parametrize("chip", ["hsw", "spr", "srf"])
def test_bochss_topology_leaves_count_some_processors(host, chip):
    counts = host.using("bochs").run(chip, "./topology").split()
    assert len(counts) == (2 if chip == "hsw" else 4)
    assert all(int(count) > 0 for count in counts)


def test_amx_equals_scalar_arithmetic(machines):
    expected = machines.run(None, "./tiles scalar").decode().splitlines()
    assert machines.run("gnrd", "./tiles amx").decode().splitlines() == expected
    covered = {name for line in expected for name in line.split()[0].split(",")}
    assert covered == {form.mnemonic for form in FORMS.values() if method_of(form) == "tiles"}


@pytest.mark.parametrize(
    "name", ["CVTPS2DQ_XMM_XMMM128", "VEX_VCVTPD2PS_XMM_YMMM256", "VEX_VCVTDQ2PS_YMM_YMMM256"]
)
def test_the_models_rounding_equals_the_hosts(host, name):
    cases = list(cases_of(FORMS[name], rounds=30, flush=False))
    for case, outcome in zip(cases, host.step(None, cases), strict=True):
        assert differences(case, from_model(case), outcome, guest_is_wide=False) == [], str(case.instruction)


@pytest.mark.parametrize("field", ["zmm17", "zmm27", "memory", "k2", "rax", "flags", "mxcsr", "signal"])
def test_one_wrong_bit_is_a_difference(field):
    case = next(cases_of(FORMS["EVEX_VPCONFLICTD_ZMM_K1Z_ZMMM512B32"], rounds=1, flush=False))
    outcome = State(from_model(case).state)
    outcome[OFFSETS[field]] ^= 1
    [line] = differences(case, from_model(case), outcome, guest_is_wide=True)
    assert line.startswith(field)


def test_the_docs_count_the_forms_and_name_the_unchecked_sets():
    manual = (REPOSITORY / "tests/conformance/README.md").read_text()
    counted = Counter(map(method_of, FORMS.values()))
    rows = re.findall(r"^\| (\w+) \| ([\d,]+) \|", manual, re.MULTILINE)
    del counted[None]
    assert {method: int(count.replace(",", "")) for method, count in rows} == counted
    assert f"**{counted.total():,} instruction forms**" in manual

    unchecked = {name for form in FORMS.values() if not method_of(form) for name in form.features} - {"AVX"}
    assert unchecked <= set(re.findall(r"\w+", manual.partition("## What is not checked")[2]))
