/*
 * Write an operation that works lane by lane, in chunks of one host register.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

bool next_chunk(Path *path)
{
    int lane = path->op->lane;

    path->first = path->lanes ? path->first + path->lanes : 0;
    path->lanes = MIN(path->count - path->first, YMM_BYTES / lane);
    set_width(path->lanes * lane);
    return path->lanes;
}

static bool is_uniform(const Operand *operand)
{
    return operand->source == ELEMENT || operand->source == SCALAR || operand->source == CONSTANT;
}

static void load_operands(Path *path)
{
    const Operation *op = path->op;
    const Operand *operands[] = { &op->n, &op->m, &op->a };
    const Place registers[] = { N, M, A };
    /* The careful path asks the host whether a result was inexact, so lanes that do not count must hold zeros. */
    bool clears = path->is_careful && op->action->can_be_inexact && op->d.source != SCALAR;

    for (int i = 0; i < ARRAY_SIZE(operands); i++) {
        bool is_loaded = path->first && is_uniform(operands[i]) && !op->action->spoils_operands && !clears;
        if (operands[i]->source != UNUSED && !is_loaded) {
            load_operand(path, operands[i], op->lane, registers[i]);
        }
    }
    if (clears && load_mask(path, op->lane)) {
        for (int i = 0; i < ARRAY_SIZE(operands); i++) {
            op3(VPAND, registers[i], registers[i], MASK);
        }
    }
}

/* Where a chunk's result waits until every chunk has been computed. The last one stays in R. */
static Place waiting_place(Path *path)
{
    if (path->first + path->lanes == path->count) {
        return R;
    }
    return path->first ? STACK(STAGED + path->first * path->op->d.size) : HELD;
}

/* The commonest operations need no copy to R, and a fused product can read n where it lies. */
static void compute_chunk(Path *path)
{
    const Operation *op = path->op;
    bool is_fused = op->action->check == PRODUCT && op->a.source != UNUSED;
    bool leaves_result = !path->is_masked && !path->is_cut && !op->right_shift && !op->saturates && op->d.size == op->lane;

    if (op->action == &MOVE && (!is_uniform(&op->n) || leaves_result)) {
        if (!path->first || !is_uniform(&op->n)) {
            load_operand(path, &op->n, op->lane, R);
        }
    } else if (is_fused && !checks_operands(path)) {
        if (!path->first || !is_uniform(&op->m)) {
            load_operand(path, &op->m, op->lane, M);
        }
        load_operand(path, &op->a, op->lane, R);
        op3(op->action->opcodes[ctz32(op->lane)], R, M, find_operand(path, &op->n, N));
    } else {
        load_operands(path);
        op->action->compute(path);
    }
}

void write_lanes(Path *path)
{
    const Operation *op = path->op;
    bool has_floats = op->action->check != NO_FLOATS;
    bool waits = has_floats || op->overlaps;

    if (has_floats) {
        begin_floats(path);
    }
    while (next_chunk(path)) {
        compute_chunk(path);
        if (has_floats) {
            check_floats(path);
        }
        finish_result(path);
        if (!waits) {
            store_result(path, R);
        } else if (waiting_place(path).kind == IN_REGISTER) {
            copy(waiting_place(path), R);
        } else {
            store_bytes(waiting_place(path), R, path->lanes * op->d.size);
        }
    }
    if (has_floats) {
        end_floats(path);
    }
    while (waits && next_chunk(path)) {
        Place result = waiting_place(path);
        if (result.kind != IN_REGISTER) {
            load_bytes(N, result, path->lanes * op->d.size);
            result = N;
        }
        store_result(path, result);
    }
}
