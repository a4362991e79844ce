"""Run forms on the emulator, and report those that differ from their reference."""

from functools import cache

from tests.conformance.cases import cases_of
from tests.conformance.references import differences, from_host, from_model, from_twins, method_of, twin_cases

CHIP_WITH = dict.fromkeys(("AVX_VNNI_INT8", "AVX_VNNI_INT16", "AVX_NE_CONVERT", "AVX_IFMA"), "arl")
CHIP_WITH |= dict.fromkeys(("SHA512", "SM3", "SM4"), "arl")
CHIP_WITH |= {"AVX512_VP2INTERSECT": "tgl"}


def chip_of(form):
    return next((CHIP_WITH[feature] for feature in form.features if feature in CHIP_WITH), "spr")


def may_flush(form):
    """The scalar models keep denormals, which is right under any MXCSR for integers and 16-bit floats."""
    return method_of(form) != "scalar" or not form.reads_floats or form.source_element == 2


@cache
def all_cases(form, rounds):
    """Encoding the cases takes longer than running them, so the emulators share them."""
    return list(cases_of(form, rounds, may_flush(form)))


class Trial:
    """The cases of some forms, and what the emulator made of them in one launch."""

    def __init__(self, machines, chip, forms, rounds):
        self.machines, self.forms, self.is_wide = machines, forms, chip != "arl"
        cases = [case for form in forms for case in all_cases(form, rounds)]
        self.results = list(zip(cases, machines.step(chip, cases), strict=True))

    def against_host(self):
        """Compare every form that the host has with the host, even if it has another reference too."""
        results = [
            (case, got) for case, got in self.results if case.form.features <= self.machines.host_features
        ]
        outcomes = self.machines.step(None, [case for case, _ in results])
        host_is_wide = "AVX512BW" in self.machines.host_features
        for (case, got), outcome in zip(results, outcomes, strict=True):
            yield case, from_host(case, outcome, host_is_wide, self.is_wide), got

    def against_twins(self):
        results = [
            (case, got, list(twin_cases(case)))
            for case, got in self.results
            if method_of(case.form) == "twin"
        ]
        outcomes = iter(self.machines.step(None, [twin for *_, twins in results for twin in twins]))
        for case, got, twins in results:
            yield case, from_twins(case, twins, [next(outcomes) for _ in twins]), got

    def against_models(self):
        for case, got in self.results:
            if method_of(case.form) == "scalar":
                yield case, from_model(case), got

    def faults(self, comparisons):
        """Return the first wrong case of each form, and the forms that were compared."""
        wrong, compared = {}, set()
        for case, expected, got in comparisons:
            compared.add(case.form)
            if case.form.name not in wrong and (lines := differences(case, expected, got, self.is_wide)):
                setting = f"mxcsr {case.mxcsr:#x}, k5 {case.before.number('k5'):#x}, {case.place}"
                wrong[case.form.name] = f"{case.instruction} ({setting}): {'; '.join(lines)}"
        return list(wrong.values()), compared
