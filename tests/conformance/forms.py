"""The vector instruction forms of Intel's chips, from iced-x86's tables."""

import re
from dataclasses import dataclass
from functools import cache

import iced_x86 as iced


def names(enumeration):
    return {number: name for name, number in vars(enumeration).items() if name.isupper()}


CODES, FEATURES = names(iced.Code), names(iced.CpuidFeature)
KINDS, MNEMONICS = names(iced.OpCodeOperandKind), names(iced.Mnemonic)

VECTOR_FEATURE = re.compile(r"AVX|AMX|S?SSE|FMA$|F16C|GFNI|V?AES$|V?PCLMUL|SHA|SM[34]|BMI")
XEON_PHI_AND_AMD = {"AVX512ER", "AVX512PF", "AVX512_4FMAPS", "AVX512_4VNNIW", "SSE4A"}
# Hints and fences have no result. The others use state that the runner does not hold.
LEFT_OUT = re.compile(r"PREFETCH|.FENCE|V?(LD|ST)MXCSR|V?MASKMOVDQU|CVT.*PI")

BYTES = {"B": 1, "W": 2, "D": 4, "Q": 8}
FLOAT_BYTES = {"H": 2, "S": 4, "D": 8}
REGISTERS = {"XMM": ("vector", 16), "YMM": ("vector", 32), "ZMM": ("vector", 64), "K": ("mask", 8)}
REGISTERS |= {"KP1": ("mask", 8), "R16": ("general", 2), "R32": ("general", 4), "R64": ("general", 8)}
ODD_ELEMENTS = {
    r"VF.*C[PS]H|V?MOVS[HL]DUP|VPDP.*|.*32(X.)?": 4,
    r"V?MOVDDUP|.*64(X.)?": 8,
    r"VMOVDQU8|V?PALIGNR|V?GF2P8.*|V?PUNPCK.BW": 1,
    r"VMOVDQU16|V?PUNPCK.WD": 2,
    r"V?PUNPCK.DQ": 4,
}
CONVERTED = {"DQ": 4, "QQ": 8, "W": 2, "BF16": 2, "PH": 2, "SH": 2, "PS": 4, "SS": 4, "PD": 8, "SD": 8}
CONVERSION = re.compile(r"V?CVT(?:NE2?)?(T?)(U?)(DQ|QQ|W|SI|[PS][HSD])2(U?)(DQ|QQ|W|SI|BF16|[PS][HSD])X?")
RESIZE = re.compile(r"V?PMOV(S|US|SX|ZX|)([BWDQ])([BWDQ])")
FLOAT_NAME = re.compile(r"(?!V?P(?!ERM.*P[SD])).*[PS]([HSD])")


@dataclass(frozen=True)
class Operand:
    file: str | None
    size: int
    may_be_memory: bool


@dataclass(frozen=True, eq=False)
class Form:
    """One row of Intel's manual. `element` is the size that a mask bit governs; `count` is how many."""

    name: str
    mnemonic: str
    features: frozenset
    info: iced.OpCodeInfo
    operands: tuple
    has_immediate: bool
    index_size: int
    memory_size: int
    source_element: int
    element: int
    count: int
    reads_floats: bool

    @property
    def is_evex(self):
        return self.info.encoding == iced.EncodingKind.EVEX

    @property
    def is_scalar(self):
        return self.info.is_lig

    def data_size(self, position):
        operand = self.operands[position]
        return self.memory_size if operand.may_be_memory and not self.index_size else operand.size


def operand_of(kind):
    if kind.startswith("MEM_VSIB"):
        return Operand(None, REGISTERS[kind[-1] + "MM"][1], True)
    file, size = REGISTERS.get(re.sub(r"0$", "", kind.split("_")[0]), (None, 0))
    return Operand(file, size, "MEM" in kind)


def element_sizes(mnemonic, operands):
    """Return the element size of the source, and that of the destination."""
    if match := CONVERSION.fullmatch(mnemonic):
        return CONVERTED.get(match[3], operands[-1].size), CONVERTED.get(match[5], operands[0].size)
    if match := RESIZE.fullmatch(mnemonic):
        return BYTES[match[2]], BYTES[match[3]]
    for pattern, size in ODD_ELEMENTS.items():
        if re.fullmatch(pattern, mnemonic):
            return (2 if mnemonic.endswith("H") else size), size
    if match := FLOAT_NAME.fullmatch(mnemonic):
        return (FLOAT_BYTES[match[1]],) * 2
    return (BYTES.get(mnemonic.removesuffix("2M")[-1], 4),) * 2


def describe(info, features):
    mnemonic = MNEMONICS[info.mnemonic]
    kinds = [KINDS[kind] for kind in info.op_kinds()]
    operands = tuple(operand_of(kind) for kind in kinds if kind != "IMM8")
    index_size = sum(int(kind[8:10]) // 8 for kind in kinds if "VSIB" in kind)
    source, element = element_sizes(mnemonic, operands)
    count = (16 << info.l) // max(source, element, index_size)
    if re.match("VEXTRACT|VCVTNE2", mnemonic):
        count = operands[0].size // element
    conversion = CONVERSION.fullmatch(mnemonic)
    return Form(
        name=CODES[info.code],
        mnemonic=mnemonic,
        features=features,
        info=info,
        operands=operands,
        has_immediate="IMM8" in kinds,
        index_size=index_size,
        memory_size=64 if index_size else iced.MemorySizeExt.size(info.memory_size),
        source_element=source,
        element=element,
        count=1 if info.is_lig else count,
        reads_floats=bool(
            re.match("[PS][HSD]", conversion[3]) if conversion else FLOAT_NAME.fullmatch(mnemonic)
        ),
    )


@cache
def vector_forms():
    forms = []
    for code in CODES:
        info, instruction = iced.OpCodeInfo(code), iced.Instruction()
        instruction.code = code
        features = frozenset(FEATURES[feature] for feature in instruction.cpuid_features())
        if not (info.is_instruction and info.mode64 and all(map(VECTOR_FEATURE.match, features))):
            continue
        uses_mmx = any(KINDS[kind].startswith("MM_") for kind in info.op_kinds())
        if not (uses_mmx or features & XEON_PHI_AND_AMD or LEFT_OUT.match(MNEMONICS[info.mnemonic])):
            forms.append(describe(info, features))
    return forms
