"""What a mutant changes. tests/containers/test_tier_mutants.py has the verdicts."""

import iced_x86 as iced
import pytest

from tests.emulator.test_translator_checks import FORM_BYTES, memory_forms

# It runs each form with holes in its masks, and prints the memory around its operand.
RUNNER = r"""
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
static sigjmp_buf next;
static void skip(int number) { siglongjmp(next, 1); }
static unsigned char memory[192] __attribute__((aligned(64)));
static const long lanes[8] = {-1, 1, -2, 2, 3, -3, 4, -4};
int main(void) {
  char *code = mmap(0, 1 << 20, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int size = 0; scanf("%2hhx", code + size) == 1;) size++;
  signal(SIGILL, skip), signal(SIGSEGV, skip);
  for (char *volatile form = code; *form; form += 16) {
    memset(memory, 0x5a, sizeof memory);
    if (!sigsetjmp(next, 1))
      asm volatile("kmovq %1, %%k1; vmovups %2, %%zmm0; vmovups %2, %%zmm5; call *%0"
                   : : "S"(form), "r"(0x6565656565656565), "m"(lanes), "a"(memory + 64), "b"(0) : "memory");
    for (int i = 0; i < sizeof memory; i++) printf("%02x", memory[i]);
    puts("");
  }
}
"""
UNTOUCHED = 0x5A


def test_a_mutant_changes_exactly_the_bytes_that_each_store_writes(translator):
    forms = [form for form in memory_forms() if form[1].op0_kind == iced.OpKind.MEMORY]
    code = "".join((code + b"\x0f\x0b").ljust(FORM_BYTES, b"\0").hex() for code, _ in forms)
    script = """gcc -O1 -w -mno-red-zone runner.c && launch -gnr -- ./a.out <code >plain &&
    for kind in value drop; do
      launch -gnr -mutant $kind:store -mutant_in 1:0:ffffffffffff -- ./a.out <code >$kind
    done"""
    run = translator(script, {"runner.c": RUNNER, "code": code})
    results = [map(bytes.fromhex, run.file(name).split()) for name in ("plain", "value", "drop")]
    wrong, stores = [], 0
    for (_, instruction), plain, value, drop in zip(forms, *results, strict=True):
        written = [index for index, byte in enumerate(plain) if byte != UNTOUCHED]
        spoiled = [index for index, byte in enumerate(value) if byte != plain[index]]
        stores += bool(written)
        if spoiled != written or set(drop) != {UNTOUCHED} or set(value) - {UNTOUCHED, 0x40, 0x41, 0x42, 0x43}:
            wrong.append(str(instruction))
    assert stores > 250
    assert wrong == []


@pytest.mark.parametrize(
    "options",
    ["-mutant value", "-mutant wrong:store", "-mutant value:store", "-mutant_in 1:2", "-cpu_limit 0"],
)
def test_a_bad_mutant_is_refused(translator, options):
    run = translator(f"launch -hsw {options} -- true")
    assert run.status == 125
    assert options.split()[0].encode() in run.stderr
