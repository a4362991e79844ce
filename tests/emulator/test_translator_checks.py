"""What the checks see and leave alone. tests/containers/test_tier_checks.py has their verdicts."""

import iced_x86 as iced
import pytest

from tests.emulator.forms import MNEMONICS, instruction_forms

EVERY_CHECK = "-checks registers,state,bounds,upper-halves"
FORM_BYTES = 16
# It runs each form with RAX + RBX one byte into a block of one byte, and with every lane on.
RUNNER = r"""
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
static sigjmp_buf next;
static void skip(int number) { siglongjmp(next, 1); }
int main(void) {
  char *code = mmap((void *)0x10000000, 1 << 20, 7, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  for (int size = 0; scanf("%2hhx", code + size) == 1;) size++;
  // The stores spoil the heap after it, which nothing uses again.
  char *small = malloc(1);
  signal(SIGILL, skip), signal(SIGSEGV, skip);
  for (char *volatile form = code; *form; form += 16)
    if (!sigsetjmp(next, 1))
      asm volatile("kxnorq %%k1, %%k1, %%k1; vpcmpeqb %%ymm0, %%ymm0, %%ymm0;"
                   "vpcmpeqb %%ymm5, %%ymm5, %%ymm5;"
                   "call *%0; emms" : : "S"(form), "a"(small), "b"(1) : "memory");
  _Exit(0);
}
"""


def memory_forms():
    for code, instruction in instruction_forms():
        kinds = [instruction.op_kind(index) for index in range(instruction.op_count)]
        registers = [instruction.op_register(index) for index in range(instruction.op_count)]
        has_vector = any(
            iced.RegisterExt.is_vector_register(each) or iced.RegisterExt.is_mm(each) for each in registers
        )
        if iced.OpKind.MEMORY in kinds and has_vector and instruction.memory_index == iced.Register.RBX:
            yield code[: instruction.len], instruction


def test_the_size_and_direction_of_every_access_agree_with_another_decoder(translator):
    forms = list(memory_forms())
    # Each form is followed by UD2, whose handler repairs the registers.
    code = "".join((code + b"\x0f\x0b").ljust(FORM_BYTES, b"\0").hex() for code, _ in forms)
    run = translator(
        f"gcc -O1 -w -mno-red-zone runner.c && launch -gnr {EVERY_CHECK} -mix -- ./a.out <code",
        {"runner.c": RUNNER, "code": code},
    )
    rows = [line.split("\t") for line in run.file("code.tsv").splitlines()]
    seen = {(int(row[2], 16) - 0x10000000) // FORM_BYTES: row[6:8] for row in rows if row[0] == "overrun"}
    assert len(seen) > 3000, run.stderr
    wrong = set()
    for index, found in seen.items():
        instruction = forms[index][1]
        access = "store" if instruction.op0_kind == iced.OpKind.MEMORY else "load"
        if found != [access, str(iced.MemorySizeExt.size(instruction.memory_size))]:
            wrong.add(f"{MNEMONICS[instruction.mnemonic]}: {instruction}: {found}")
    assert sorted(wrong) == []


@pytest.mark.parametrize("name", ["bound", "registers state"])
def test_an_unknown_check_is_refused(translator, name):
    run = translator(f"launch -hsw -checks '{name}' -- true")
    assert run.status == 125
    assert b"registers,state,bounds,upper-halves" in run.stderr


def test_the_checks_change_neither_the_counts_nor_the_heap(translator):
    source = """
    #include <stdio.h>
    #include <stdlib.h>
    int main(void) {
      char *a = malloc(1), *b = calloc(3, 50);
      printf("%td\\n", (char *)malloc(5) - a + (b - a));
    }
    """
    script = (
        "gcc -O0 t.c && launch -spr -omix mix.txt -- ./a.out && grep '^total.0' code.tsv && echo == && "
        f"launch -spr {EVERY_CHECK} -omix mix.txt -- ./a.out && grep '^total.0' code.tsv"
    )
    plain, checked = translator(script, {"t.c": source}).stdout.split(b"==\n")
    assert plain == checked


@pytest.mark.parametrize(("case", "expected"), [("good", []), ("bad", [("NOT", "r15")])])
def test_coroutines_that_copy_their_stacks_are_each_compared_with_their_own_calls(translator, case, expected):
    run = translator(f"launch -hsw -checks registers,state -mix -- coroutines {case}")
    rows = [line.split("\t") for line in run.file("code.tsv").splitlines()]
    assert run.stdout.decode().split() == [case]
    assert [(row[3], row[6]) for row in rows if row[0] == "breach"] == expected
