/*
 * Trap a misaligned vector element, as RISC-V allows a chip to. This is part of riscv/tcg/translate.c.
 *
 * The check is a call of its own before the instruction, so it holds whichever code then does the access.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "accel/tcg/getpc.h"
#include "user/cpu_loop.h"
#include "chip.h"

FIELD(TRANSFER, OPCODE, 0, 7)
FIELD(TRANSFER, WIDTH, 12, 3)
FIELD(TRANSFER, BASE, 15, 5)
FIELD(TRANSFER, OFFSETS, 20, 5)
FIELD(TRANSFER, UNMASKED, 25, 1)
FIELD(TRANSFER, MODE, 26, 2)

enum { LOAD_FLOAT = 0x07, STORE_FLOAT = 0x27, FIRST_WIDE_VECTOR = 5 };
enum { UNIT_STRIDE, UNORDERED_INDICES, STRIDED, ORDERED_INDICES };
/* With a unit stride, this value of the OFFSETS field moves whole registers. */
enum { WHOLE_REGISTERS = 8 };

static void check_address(CPURISCVState *env, uint64_t address, unsigned size, uintptr_t from)
{
    if (address % size) {
        chip_call(CALL_CAUSE, CAUSE_NONE, size);
        cpu_loop_exit_sigbus(env_cpu(env), address, MMU_DATA_LOAD, from);
    }
}

static void check_alignment(CPURISCVState *env, uint64_t word)
{
    unsigned width = FIELD_EX32(word, TRANSFER, WIDTH), mode = FIELD_EX32(word, TRANSFER, MODE);
    unsigned offsets = FIELD_EX32(word, TRANSFER, OFFSETS);
    unsigned encoded_size = width ? 2 << (width - FIRST_WIDE_VECTOR) : 1;
    uint64_t base = env->gpr[FIELD_EX32(word, TRANSFER, BASE)];
    unsigned register_size = riscv_cpu_cfg(env)->vlenb;
    const uint8_t *registers = (const uint8_t *)env->vreg;

    if (mode == UNIT_STRIDE && offsets == WHOLE_REGISTERS) {
        check_address(env, base, encoded_size, GETPC());
        return;
    }
    for (unsigned i = env->vstart; i < env->vl && !env->vill; i++) {
        size_t index_at = offsets * register_size + i * encoded_size;
        if (!FIELD_EX32(word, TRANSFER, UNMASKED) && !(registers[i / 8] >> i % 8 & 1)) {
            continue;
        }
        if (mode == UNIT_STRIDE) {
            check_address(env, base + i * encoded_size, encoded_size, GETPC());
            return;
        } else if (mode == STRIDED) {
            check_address(env, base + i * env->gpr[offsets], encoded_size, GETPC());
        } else if (index_at + encoded_size <= sizeof env->vreg) {
            uint64_t index = ldn_le_p(registers + index_at, encoded_size);
            check_address(env, base + index, 1 << FIELD_EX64(env->vtype, VTYPE, VSEW), GETPC());
        }
    }
}

static void gen_alignment_check(uint32_t word)
{
    static TCGHelperInfo check = { .name = "check_alignment", .typemask = dh_typemask(ptr, 1) | dh_typemask(i64, 2) };
    unsigned opcode = FIELD_EX32(word, TRANSFER, OPCODE), width = FIELD_EX32(word, TRANSFER, WIDTH);
    bool is_vector = (opcode == LOAD_FLOAT || opcode == STORE_FLOAT) && (width == 0 || width >= FIRST_WIDE_VECTOR);

    if (chip_options.is_alignment_strict && is_vector) {
        tcg_gen_call2(check_alignment, &check, NULL, tcgv_ptr_temp(tcg_env), tcgv_i64_temp(tcg_constant_i64(word)));
    }
}
