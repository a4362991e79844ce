/*
 * Actions that change the rounding in a float status.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

static uint32_t rounding_bits(FloatRoundMode rounding)
{
    return bits_of((float_status){ .float_rounding_mode = rounding });
}

/* Gives the status the rounding that the operation names. It nearly always has it. */
static void set_rounding(Path *path)
{
    const Operation *op = path->op;
    uint32_t mask = rounding_bits(ANY_ROUNDING), bits = rounding_bits(op->status.rounding);

    if (!path->is_careful) {
        require_bits(op->status.offset, mask, bits, path->otherwise);
        return;
    }
    general_imm(AND_IMM, 4, STATE(op->status.offset), ~mask);
    general_imm(OR_IMM, 4, STATE(op->status.offset), bits);
}

/* Gives it the rounding n, and outputs the one that it had. */
static void swap_rounding(Path *path)
{
    const Operation *op = path->op;
    uint32_t mask = rounding_bits(ANY_ROUNDING);

    if (op->n.source == CONSTANT) {
        load_immediate(SCRATCH2, rounding_bits(op->n.value));
    } else {
        multiply_imm(SCRATCH2, path->inputs[op->n.offset], rounding_bits(1));
    }
    load_general(path->output, STATE(op->status.offset), 4);
    general(MOV_FROM, 4, SCRATCH, path->output);
    general_imm(AND_IMM, 4, SCRATCH, ~mask);
    general(OR_FROM, 4, SCRATCH, SCRATCH2);
    store_general(STATE(op->status.offset), SCRATCH, 4);
    general_imm(AND_IMM, 4, path->output, mask);
    general_imm(SHR, 4, path->output, ctz32(mask));
}

const Action SET_ROUNDING = { .write = set_rounding, .has_careful_path = true, .changes_status = true };
const Action SWAP_ROUNDING = { .write = swap_rounding, .changes_status = true };
