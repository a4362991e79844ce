"""Files from the real toolchain: every kernel is found, and no table passes for one."""

import random
import re
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.axes.tier.scan import is_binary, scan
from orchestrator.errors import UsageError

#: The tables decode as AVX512F, AVX512BW, AVX512DQ, AVX512CD and AVX512_VNNI.
KERNELS = """
    .text
    .globl bounded, bare, dispatch, dies
    .type bounded, @function
bounded:
    .cfi_startproc
    vpmaddubsw %ymm1, %ymm2, %ymm3
    ret
    vaddps %zmm1, %zmm2, %zmm3          # a table within the function's bounds
    .cfi_endproc
    .size bounded, . - bounded

    .type dispatch, @function
dispatch:
    lea .Lcases(%rip), %rax
    vmovups .Lread(%rip), %xmm0
    movslq (%rax,%rdi,4), %rdx
    add %rdx, %rax
    jmp *%rax
.Lcase:
    tdpbusd %tmm0, %tmm1, %tmm2         # reached only through the jump table
    call .Lcalled
    ret
.Lcases:
    .long .Lcase - .Lcases, 0
    .size dispatch, . - dispatch
.Lcalled:
    {vex} vpdpbusd %ymm1, %ymm2, %ymm3
    ret
.Lread:                                 # a table that even ends as code does
    vpaddb %zmm1, %zmm2, %zmm3
    ret

    .type dies, @function
dies:
    lea .Lafter_exit(%rip), %rsi
    mov $60, %eax
    syscall
.Lafter_exit:
    vpdpbusd %zmm1, %zmm2, %zmm3
    .byte 6, 6, 6
bare:                                   # no type, size or unwind entry
    vpdpbssd %ymm1, %ymm2, %ymm3
    dec %edi
    jnz bare
    ret
    vpmullq %zmm1, %zmm2, %zmm3         # a table that nothing names
    .incbin "noise"
.Lpointed_to:
    vcvtneebf162ps (%rdi), %ymm0
    ret
    .byte 6
    .balign 16, 6
    .rept 30                            # nothing at all leads here
    vfmadd231ps %ymm1, %ymm2, %ymm3
    .endr
    ret
    vplzcntd %zmm1, %zmm2               # a table at the very end
    .data
    .balign 8
    .quad .Lpointed_to
    .section .note.GNU-stack, "", @progbits
"""
REAL = {"AVX", "AVX2", "AMX_INT8", "AVX_VNNI", "AVX_VNNI_INT8", "AVX_NE_CONVERT", "FMA"}
COMPILED = """
typedef char bytes __attribute__((vector_size(64)));
__attribute__((target("avx512bw"))) void add_bytes(bytes *p) { p[0] += p[1]; }
"""
NAMED = """
    vpgatherdd %ymm0, (%rax,%ymm1), %ymm2; vaesenc %xmm0, %xmm1, %xmm2; vaesenc %ymm0, %ymm1, %ymm2
    vaesenc %zmm0, %zmm1, %zmm2; vgf2p8mulb %ymm0, %ymm1, %ymm2; ptest %xmm0, %xmm1; crc32 %eax, %ebx
    vaddps %xmm17, %xmm1, %xmm2; kmovd %k1, %eax; pshufb %mm0, %mm1; pmaxub %mm0, %mm1; prefetcht0 (%rax)
    popcnt %eax, %ebx; vprotd $1, %xmm0, %xmm1; vfmaddps %xmm0, %xmm1, %xmm2, %xmm3; extrq %xmm0, %xmm1; ret
"""
SCRIPT = """
as kernels.s -o kernels_with_a_long_name.o; cp kernels_with_a_long_name.o kernels.o
gcc -shared -nostdlib kernels.o -o lib.so; strip lib.so -o stripped.so
strip --strip-section-headers lib.so -o headless.so
printf '.data; .balign 8; .quad bare\\n' | as -o user.o
gcc -static -nostdlib -e bounded kernels.o user.o -o program; strip program -o stripped
objcopy --only-keep-debug lib.so lib.debug
gcc -O2 -c compiled.c; gcc -O2 -m32 -c compiled.c -o compiled32.o
gcc -flto -c compiled.c -o lto.o
ar rcs gnu.a kernels_with_a_long_name.o compiled.o; ar rcsT thin.a kernels_with_a_long_name.o compiled.o
cp compiled.o lost.o; ar rcsT lost.a lost.o; rm lost.o; ar rc text.a compiled.c
as named.s -o named.o; as newer.s -o newer.o; objdump -d lib.so >listing
"""


def isa_sets_in(path):
    return set(scan([path], []).data["isa_sets"])


@pytest.fixture(scope="module")
def built(make):
    files = {
        "kernels.s": KERNELS,
        "noise": random.Random(1).randbytes(200_000),
        "compiled.c": COMPILED,
        "named.s": NAMED,
        "newer.s": ".type f, @function\nf: add %r16, %r17\nret\n",
    }
    return make(SCRIPT, files)


@pytest.mark.parametrize("name", ["lib.so", "stripped.so", "headless.so", "program", "stripped"])
def test_kernels_are_found_and_tables_are_not(built, name):
    assert is_binary(built / name)
    assert isa_sets_in(built / name) == REAL


def test_the_tables_do_fool_a_plain_disassembler(built):
    assert {"vaddps", "vpaddb", "vpmullq"} <= set(re.findall(r"(\w+) +%zmm", (built / "listing").read_text()))


def bsd_archive(*objects):
    def member(name, data):
        return (
            b"%-48b%-10d`\n" % (b"#1/%d" % len(name), len(name + data))
            + name
            + data
            + b"\n" * (len(name + data) % 2)
        )

    members = [member(path.name.encode(), path.read_bytes()) for path in objects]
    return b"!<arch>\n" + member(b"__.SYMDEF SORTED", bytes(8)) + b"".join(members)


@pytest.mark.parametrize("name", ["gnu.a", "thin.a", "bsd.a"])
def test_archives(built, name):
    (built / "bsd.a").write_bytes(bsd_archive(built / "kernels.o", built / "compiled.o"))
    data = scan([built / name], []).data
    assert set(data["isa_sets"]) == (REAL | {"AVX512BW", "AVX512F"})
    assert data["functions"]["AVX512BW"] == ["add_bytes"]
    assert data["instructions"]["AVX512BW"] == 1


def test_32_bit_objects(built):
    assert scan([built / "compiled32.o"], []).data["functions"]["AVX512BW"] == ["add_bytes"]


@pytest.mark.parametrize(("name", "after_bare"), [("lib.so", ["bare"]), ("headless.so", [])])
def test_a_symbol_without_a_size_lasts_to_the_next_unless_others_were_stripped(built, name, after_bare):
    functions = scan([built / name], []).data["functions"]
    assert (functions["AMX_INT8"], functions["AVX_VNNI_INT8"], functions["FMA"]) == (
        ["dispatch"],
        ["bare"],
        after_bare,
    )


def test_sets_are_spelt_as_in_histograms(built):
    data = scan([built / "named.o"], []).data
    intel = {
        "AVX2GATHER",
        "AVXAES",
        "VAES",
        "AVX512_VAES",
        "AVX_GFNI",
        "SSE4",
        "SSE42",
        "AVX512F",
        "AVX512BW",
    }
    assert data["on_no_chip"] == ["FMA4", "XOP"]
    assert set(data["isa_sets"]) == intel | {"FMA4", "SSE4A", "XOP"}
    assert intel <= chips.by_flag()["spr"].vector_sets


def test_an_instruction_newer_than_the_decoder_is_a_warning(built):
    assert (
        "newer.o: the decoder does not know the instruction at 1 place" in scan([built / "newer.o"], []).text
    )
    assert "warning" not in scan([built / "lib.so"], []).text


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "cannot be read"),
        (".", "not a regular file"),
        ("compiled.c", "not an ELF file"),
        ("text.a", "no member of this archive"),
        ("lost.a", r"\(lost.o\): cannot be read"),
        ("lto.o", "link-time bytecode"),
        ("lib.debug", "debug information only"),
    ],
)
def test_what_cannot_be_scanned_is_refused(built, name, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        isa_sets_in(built / name)
    assert str(built) in raised.value.cause
    assert is_binary(built / name) == (name not in ("absent", ".", "compiled.c"))


@pytest.mark.parametrize(("machine", "title"), [(8, "MIPS"), (22, "little-endian IBM Z")])
def test_another_machine_is_refused(built, machine, title):
    data = bytearray((built / "compiled.o").read_bytes())
    struct.pack_into("<H", data, 18, machine)
    (built / "other.o").write_bytes(data)
    with pytest.raises(UsageError, match=f"{title}, which proofmatrix has no chip for"):
        isa_sets_in(built / "other.o")


@pytest.mark.parametrize("name", ["compiled.o", "lib.so", "headless.so", "gnu.a"])
def test_a_file_cut_short_is_refused(built, name):
    data = (built / name).read_bytes()
    for size in [9, 30, 64, 100, len(data) // 2, len(data) - 9, data.rfind(b"compiled.o/") % len(data) or 9]:
        (built / "cut").write_bytes(data[:size])
        with pytest.raises(UsageError, match="cut short"):
            isa_sets_in(built / "cut")


@given(changes=st.lists(st.tuples(st.integers(0, 1300), st.integers(0, 255)), min_size=1, max_size=30))
def test_damage_gives_an_answer_or_a_clear_error(built, changes):
    data = bytearray((built / "compiled.o").read_bytes())
    for at, value in changes:
        data[at % len(data)] = value
    (built / "damaged").write_bytes(data)
    try:
        assert all(isa_set.isupper() for isa_set in isa_sets_in(built / "damaged"))
    except UsageError as error:
        assert str(built / "damaged") in error.cause


def test_onnxruntime(make):
    folder = make(
        "cp -L /usr/lib/x86_64-linux-gnu/libonnxruntime.so.1.?? lib.so",
        apt=("python3-onnxruntime", "python3-pytest"),
    )
    data = scan([folder / "lib.so"], []).data
    assert {"AMX_INT8", "AVX_VNNI_INT8", "AVX_NE_CONVERT"} <= set(data["isa_sets"])
    assert {"snb", "hsw", "skx", "clx", "spr", "adl", "srf"} <= set(data["chips"])
    assert data["on_no_chip"] == []
