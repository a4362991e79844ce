"""Every form of every vector instruction, and its names in Intel's XED, from an independent decoder."""

import re
from itertools import product

import iced_x86 as iced

MNEMONICS = {number: name for name, number in vars(iced.Mnemonic).items() if name.isupper()}
FEATURES = {number: name for name, number in vars(iced.CpuidFeature).items() if name.isupper()}

VECTOR_FEATURE = re.compile(r"AVX|AMX|S?SSE|FMA$|F16C|GFNI|V?AES$|V?PCLMUL|SHA|SM[34]|BMI|ADX|POPCNT|LZCNT")
XEON_PHI_AND_AMD = {"AVX512ER", "AVX512PF", "AVX512_4FMAPS", "AVX512_4VNNIW", "SSE4A"}

XED_MNEMONICS = {("MOVSD", "SSE2"): "MOVSD_XMM", ("CMPSD", "SSE2"): "CMPSD_XMM"}
XED_MNEMONICS["PEXTRW", "SSE4_1"] = "PEXTRW_SSE4"

# From the CPUID features that an instruction needs to XED's sets, where the two differ.
XED_SETS = {
    "ADX": {"ADOX_ADCX"},
    "AES+AVX": {"AVXAES"},
    "AVX+GFNI": {"AVX_GFNI"},
    "AVX+SHA512": {"SHA512"},
    "AVX+SM3": {"SM3"},
    "AVX+SM4": {"SM4"},
    "PCLMULQDQ+AVX": {"AVX"},
    "SSE": {"SSE", "SSE_PREFETCH", "SSEMXCSR", "PENTIUMMMX"},
    "SSE2": {"SSE2", "SSE2MMX"},
    "SSSE3": {"SSSE3", "SSSE3MMX"},
    "SSE4_1": {"SSE4"},
    "SSE4_2": {"SSE42"},
}


def operands():
    """Register and memory operands, under each value of the field that may extend the opcode."""
    for field in range(8):
        yield bytes([0xC0 | field << 3 | 2])
        yield bytes([0x04 | field << 3, 0x18])
    yield b"\xc0"


def prefixes():
    for prefix, rex, escape in product(
        [b"", b"\x66", b"\xf3", b"\xf2"], [b"", b"\x48"], [b"\x0f", b"\x0f\x38", b"\x0f\x3a"]
    ):
        yield prefix + rex + escape
    for table, wide, source, length, prefix in product([1, 2, 3], [0, 1], [15, 10], [0, 1], range(4)):
        yield bytes([0xC4, 0xE0 | table, wide << 7 | source << 3 | length << 2 | prefix])
    for table, wide, length, prefix, mask in product([1, 2, 3, 5, 6], [0, 1], range(3), range(4), [0, 1]):
        yield bytes([0x62, 0xF0 | table, wide << 7 | 0x7C | prefix, length << 5 | 8 | mask])


def instruction_forms():
    """Pairs of bytes and instruction: each form with registers and with memory, masked and not."""
    forms = {}
    for prefix, opcode, operand in product(prefixes(), range(256), operands()):
        code = prefix + bytes([opcode]) + operand + bytes(4)
        instruction = iced.Decoder(64, code).decode()
        if not instruction.is_invalid:
            key = (instruction.code, len(operand), instruction.op_mask)
            forms.setdefault(key, (code[: instruction.len], instruction))
    return list(forms.values())


def features_of(instruction):
    return [FEATURES[number] for number in instruction.cpuid_features()]


def is_vector(instruction):
    features = features_of(instruction)
    return all(map(VECTOR_FEATURE.match, features)) and not XEON_PHI_AND_AMD.intersection(features)


def expected_mnemonic(instruction):
    mnemonic = re.sub(r"(CMPESTR[IM])64", r"\1", MNEMONICS[instruction.mnemonic])
    return XED_MNEMONICS.get((mnemonic, features_of(instruction)[0]), mnemonic)


def avx512_suffix(instruction):
    form = instruction.op_code()
    if instruction.encoding == iced.EncodingKind.VEX:
        return "KOP" + MNEMONICS[instruction.mnemonic][-1]
    if form.is_lig:
        return "SCALAR"
    if form.l == 0 and "AVX512VL" not in features_of(instruction):
        return "128N"
    return str(128 << form.l)


def expected_sets(instruction):
    features = features_of(instruction)
    if features[0].startswith("AVX512"):
        family = features[-1] if features[-1].startswith("AVX512") else f"AVX512_{features[-1]}"
        return {f"{family}_{avx512_suffix(instruction)}"}
    if "GATHER" in MNEMONICS[instruction.mnemonic]:
        return {"AVX2GATHER"}
    return XED_SETS.get("+".join(features), set(features))
