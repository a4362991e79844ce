"""Positions in files from the real toolchain get the names that people know them by."""

import io
import re
import struct

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.axes.tier.scan.lines import source_line
from orchestrator.axes.tier.scan.names import function_named, generated_names, names_in, names_of

#: Each place of interest loads a constant of its own, by which the tests find it in the file.
SOURCE = """\
#include <emmintrin.h>
#define PLACE(n) asm volatile("mov $0x7e57000" #n ", %%eax" ::: "eax")
namespace lib { template <int N> void add(int *) { PLACE(1); } template void add<16>(int *); }
extern "C" {
__attribute__((noinline, used)) static void hidden(void) { PLACE(2); }
__m128i sum(__m128i a, __m128i b) {
    return _mm_mul_epu32(a, b);
}
}
"""
ASSEMBLY = """
    .text
    .globl first, second
    .hidden second
first:
    nop
loop:
    mov $0x7e570003, %eax
    jnz loop
    ret
second:
    mov $0x7e570004, %eax
    ret
    .type sized, @function
sized:
    nop
inner:
    mov $0x7e570005, %eax
    ret
    .size sized, . - sized
after:
    mov $0x7e570006, %eax
    ret
    .section .note.GNU-stack, "", @progbits
"""
SCRIPT = """
g++ -O2 -g -shared -fPIC k.cpp k.s -o lib.so; g++ -O2 -gdwarf-4 -shared -fPIC k.cpp -o dwarf4.so
objcopy --only-keep-debug lib.so lib.debug; strip lib.so -o stripped.so
objcopy --compress-debug-sections lib.so compressed.so
echo 'int main() {}' | g++ -O2 -no-pie k.cpp k.s -x c++ - -o program; nm lib.so >symbols
"""
PMULUDQ = bytes.fromhex("660ff4c1")


@pytest.fixture(scope="module")
def built(make):
    return make(SCRIPT, {"k.cpp": SOURCE, "k.s": ASSEMBLY}, apt=("g++",))


def place(path, number):
    return path.read_bytes().index(b"\xb8" + (0x7E570000 + number).to_bytes(4, "little"))


def names_at_places(path, debug=None):
    names = names_of(path, f"build/{path.name}", debug)
    return [names.at(place(path, number)).name for number in range(1, 7)]


@pytest.mark.parametrize(
    ("name", "debug"), [("lib.so", None), ("program", None), ("stripped.so", "lib.debug")]
)
def test_symbols_name_compiled_code_and_assembly_without_sizes(built, name, debug):
    expected = ["lib::add<16>", "hidden", "first", "second", "sized", "after"]
    assert names_at_places(built / name, debug and built / debug) == expected


def test_a_kept_copy_has_names_though_its_compressed_sections_are_gone(built):
    data = bytearray((built / "compressed.so").read_bytes())
    elf = ELFFile(io.BytesIO(data))
    for number, section in enumerate(elf.iter_sections()):
        if section.compressed:
            header = elf["e_shoff"] + number * elf["e_shentsize"]
            struct.pack_into("<I", data, header + 4, 8)  # SHT_NOBITS
            struct.pack_into("<Q", data, header + 24, len(data) + 1)
    assert data != (built / "compressed.so").read_bytes()
    (built / "kept.so").write_bytes(data)
    assert names_at_places(built / "kept.so")[0] == "lib::add<16>"


def test_a_stripped_function_is_named_by_its_unwind_entry(built):
    address = int(re.search(r"(\w+) t \w*hidden", (built / "symbols").read_text())[1], 16)
    assert names_at_places(built / "stripped.so")[:2] == ["lib::add<16>", f"stripped.so+{address:#x}"]


def test_a_label_that_is_called_starts_a_function(built):
    address = int(re.search(r"(\w+) t loop", (built / "symbols").read_text())[1], 16)
    names = names_in((built / "lib.so").read_bytes(), "lib.so", entries={address})
    assert names.at_address(address).name == "loop"


@pytest.mark.parametrize(
    ("symbol", "name", "glob"),
    [
        ("_ZN2ns3addIfLi16EEEvPT_.constprop.0", "ns::add<float, 16>.constprop.0", "ns::add<float, 16>"),
        ("_Z3addPi", "add", "add(int*)"),
        ("_ZN4simd3sum17h0123456789abcdefE.llvm.42", "simd::sum", "_ZN4simd*"),
        ("_RNvCs123_4simd3sum", "simd::sum", "*::sum"),
        ("example.com/k.(*T[int]).add.abi0", "example.com/k.(*T[int]).add", "example.com/k.(*T[int]).add"),
        ("add__Fi", "add__Fi", "add_*"),
        ("_Zbroken", "_Zbroken", "_Z*"),
    ],
)
def test_symbols_are_demangled_and_matched(symbol, name, glob):
    function = function_named(symbol)
    assert function.name == name
    assert function.matches(glob)
    assert not function.matches("other*")


def test_generated_code_is_named_only_within_its_bounds():
    names = generated_names([(0x1000, 0x10, "old"), (0x1000, 0x20, "jit_gemm")])
    assert [names.at(at).symbol for at in (0xFFF, 0x1000, 0x101F, 0x1020)] == ["", "jit_gemm", "jit_gemm", ""]


@pytest.mark.parametrize(
    ("name", "debug"), [("lib.so", None), ("dwarf4.so", None), ("stripped.so", "lib.debug")]
)
def test_an_intrinsic_has_the_line_that_calls_it(built, name, debug):
    offset = (built / name).read_bytes().index(PMULUDQ)
    assert str(source_line(built / name, debug and built / debug, offset)) == "/made/k.cpp:7"


def test_without_debug_information_there_is_no_line(built):
    assert source_line(built / "stripped.so", None, place(built / "stripped.so", 1)) is None


def test_what_cannot_be_read_is_nameless_and_says_why(built):
    (built / "cut").write_bytes((built / "lib.debug").read_bytes()[:900])
    assert "debug file of s.so is cut short" in names_of(built / "stripped.so", "s.so", built / "cut").problem
    for path in (built / "cut", built / "absent", built / "k.s", None):
        names = names_of(path, "lib.so")
        assert (names.at(0x1100).name, "lib.so" in names.problem) == ("lib.so+0x0", True)


@given(changes=st.lists(st.tuples(st.integers(0, 6000), st.integers(0, 255)), min_size=1, max_size=30))
def test_damage_never_raises(built, changes):
    data = bytearray((built / "lib.so").read_bytes())
    offset = data.index(PMULUDQ)
    for at, value in changes:
        # The headers are at the start, and the symbols and debug information at the end.
        data[at if at < 500 else -at] = value
    (built / "damaged").write_bytes(data)
    assert names_of(built / "damaged", "lib.so").at(offset).name
    line = source_line(built / "damaged", None, offset)
    assert line is None or line.number
