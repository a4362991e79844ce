"""Work out the expected result of each case by one of three methods, and compare an outcome with it."""

import re
from dataclasses import dataclass
from functools import cache

import iced_x86 as iced

from tests.conformance import model_float, model_integer  # noqa: F401 (they register the models)
from tests.conformance.cases import Case
from tests.conformance.forms import vector_forms
from tests.conformance.model import Operands, model_of
from tests.conformance.model_integer import as_mask
from tests.conformance.softfloat import FORMATS, MODELLED_FLAGS
from tests.conformance.state import SIZES, VECTOR_NUMBERS, State, join, number, split

# Every host that can run the suite has these, so a form's method is the same everywhere.
BASELINE = {"SSE", "SSE2", "SSE3", "SSSE3", "SSE4_1", "SSE4_2", "AVX", "AVX2", "FMA", "F16C"}
BASELINE |= {"AES", "PCLMULQDQ", "BMI1", "BMI2"}
EXCEPTIONS, DENORMAL = 0x3F, 0x02
FLAG_BITS = {"OF": 0x800, "SF": 0x80, "ZF": 0x40, "AF": 0x10, "CF": 0x1, "PF": 0x4}

# Two chips, each within Intel's bound, may differ in these by so many units in the last place.
APPROXIMATE = {
    r"V?R(CP|SQRT)[PS]S": 3 << 12,
    r"VR.*14[PS]S": 1 << 11,
    r"VR.*14[PS]D": 1 << 40,
    r"VR(CP|SQRT)[PS]H": 1,
}


@dataclass
class Expectation:
    """`open_exceptions` are the bits of MXCSR on which the reference has no opinion."""

    state: State
    open_exceptions: int = 0


def signature(form):
    info = form.info
    files = ["vector" if operand.file == "mask" else operand.file for operand in form.operands]
    widths = [operand.size for operand in form.operands if operand.file == "general"]
    return (form.mnemonic, info.table, info.op_code, info.mandatory_prefix, info.group_index, *files, *widths)


@cache
def twin_of(form):
    """Return the widest VEX form that does the same, on the whole vector or on each part of it."""
    crosses_halves = form.info.l == 2 and form.mnemonic in ("VPERMD", "VPERMPS")
    twins = [twin for twin in vex_forms().get(signature(form), []) if twin.info.l <= form.info.l]
    return None if crosses_halves else max(twins, key=lambda twin: twin.info.l, default=None)


@cache
def vex_forms():
    found = {}
    for form in vector_forms():
        if form.features <= BASELINE:
            found.setdefault(signature(form), []).append(form)
    return found


def method_of(form):
    if form.features <= BASELINE:
        return "host"
    if any(feature.startswith("AMX") for feature in form.features):
        return "tiles"
    if twin_of(form):
        return "twin"
    return "scalar" if model_of(form.mnemonic) else None


def twin_cases(case):
    form, twin = case.form, twin_of(case.form)
    place = (
        "memory"
        if case.place == "memory" or not all(operand.file for operand in twin.operands)
        else "registers"
    )
    for part in range(1 << form.info.l - twin.info.l):
        sizes = [
            twin.data_size(at) * (form.data_size(at) > twin.data_size(at)) for at in range(len(form.operands))
        ]
        values = [
            value[part * size :].ljust(64, b"\0") for value, size in zip(case.values, sizes, strict=True)
        ]
        immediate = case.immediate >> (4 * part if form.mnemonic in ("VSHUFPD", "VPERMILPD") else 0)
        yield Case(twin, values, immediate, case.effective_mxcsr, place, background=case.background)


def from_twins(case, twins, outcomes):
    form, twin = case.form, twins[0]
    data = b"".join(outcome.read(twin.field(0))[: twin.form.data_size(0)] for outcome in outcomes)
    state, raised = State(case.before), 0
    for outcome in outcomes:
        assert outcome.number("signal") == 0, f"the host cannot run {twin.instruction}"
        raised |= outcome.number("mxcsr") & EXCEPTIONS
    if "COMIS" in form.mnemonic:
        state.write("flags", outcomes[0].read("flags"))
    elif form.operands[0].file == "mask":
        state.write(case.field(0), as_mask(split(data, form.element)[: form.count]) & case.mask)
    else:
        store(state, case, masked(case, data))
    if case.place == "rounding" or not case.mask & (1 << form.count) - 1:
        return Expectation(state)
    state.write("mxcsr", case.mxcsr | raised)
    # The twin has no mask, so some of its exceptions may come from elements that are masked off.
    return Expectation(state, raised if ~case.mask & (1 << form.count) - 1 else 0)


def masked(case, data):
    if not case.masking:
        return data
    size, result = case.form.element, bytearray(data)
    old = bytes(64) if case.masking == "zero" else case.values[0]
    for at in range(case.form.count):
        if not case.mask >> at & 1:
            result[at * size : (at + 1) * size] = old[at * size : (at + 1) * size]
    return bytes(result)


def store(state, case, data):
    field = case.field(0)
    if field == "memory":
        state.write(field, data[: case.memory_size])
    else:
        state.write(
            field, data if case.form.info.encoding == iced.EncodingKind.LEGACY else data.ljust(64, b"\0")
        )


def from_model(case):
    form, operands, state = case.form, Operands(case), State(case.before)
    function, groups, uses_mask = model_of(form.mnemonic)
    result = function(operands, *groups)
    if isinstance(result, dict):
        for field, value in result.items():
            state.write(field, value)
    elif isinstance(result, int):
        store(state, case, join([result], 8))
    elif form.operands[0].file == "mask":
        state.write(case.field(0), as_mask(result) & case.mask)
    else:
        data = join(result, form.element)
        if form.is_scalar and len(form.operands) == 3:
            data += case.values[0 if re.search(r"\d{3}", form.mnemonic) else 1][len(data) : 16]
        store(state, case, data if uses_mask else masked(case, data))
    if case.place == "rounding":
        return Expectation(state)
    state.write("mxcsr", case.mxcsr | operands.unit.flags)
    computes_floats = function.__module__ == model_float.__name__
    return Expectation(state, EXCEPTIONS & ~MODELLED_FLAGS if computes_floats else 0)


def from_host(case, outcome, host_is_wide, guest_is_wide):
    """Where one of the two lacks AVX-512, the upper halves are kept, or cleared by a VEX write."""
    assert outcome.number("signal") == 0, f"the host cannot run {case.instruction}"
    if host_is_wide != guest_is_wide:
        cleared = written_registers(case.instruction) if guest_is_wide else ()
        for index in VECTOR_NUMBERS:
            field = f"zmm{index}"
            upper = bytes(32) if iced.Register.ZMM0 + index in cleared else case.before.read(field)[32:]
            outcome.write(field, outcome.read(field)[:32] + upper)
    return Expectation(outcome)


def written_registers(instruction):
    used = iced.InstructionInfoFactory().info(instruction).used_registers()
    return {use.register for use in used if use.access not in (iced.OpAccess.READ, iced.OpAccess.COND_READ)}


def tolerance(form):
    return next((ulps for pattern, ulps in APPROXIMATE.items() if re.fullmatch(pattern, form.mnemonic)), 0)


def differences(case, expected, outcome, guest_is_wide):
    """Return a line for each field that is wrong."""
    if outcome == expected.state:
        return []
    if outcome.number("signal"):
        return [f"signal {outcome.number('signal')}"]
    undefined = case.instruction.rflags_undefined
    ignored = {
        # Beside a NaN, AMD's fused multiply-add reports a denormal operand and Intel's does not.
        "mxcsr": expected.open_exceptions | (DENORMAL if re.match("VFN?M", case.form.mnemonic) else 0),
        "flags": sum(bit for name, bit in FLAG_BITS.items() if undefined & getattr(iced.RflagsBits, name)),
    }
    lines = []
    for field in SIZES:
        got, wanted = (
            state.read(field)[: 64 if guest_is_wide else 32] for state in (outcome, expected.state)
        )
        if got != wanted and (number(got) ^ number(wanted)) & ~ignored.get(field, 0):
            lines += field_differences(case, field, got, wanted)
    return lines


def field_differences(case, field, got, wanted):
    if len(got) <= 8:
        return [f"{field} is {number(got):#x}, not {number(wanted):#x}"]
    form = case.form
    allowed = tolerance(form) if form.operands and field == case.field(0) else 0
    for at, (mine, right) in enumerate(
        zip(split(got, form.element), split(wanted, form.element), strict=True)
    ):
        # Intel's manual leaves open which NaN a dot product passes on.
        if re.match("V?DPP", form.mnemonic) and all(map(FORMATS[form.element].is_nan, (mine, right))):
            continue
        if abs(mine - right) > (allowed if at < form.count and case.mask >> at & 1 else 0):
            columns = [split(value, form.source_element) for value in case.values]
            inputs = " ".join(f"{column[at % len(column)]:#x}" for column in columns)
            return [f"{field}[{at}] is {mine:#x}, not {right:#x}; the operands had {inputs}"]
    return []
