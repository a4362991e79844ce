/*
 * Look up the elements that n numbers in a table of `detail` bytes, whose segments are the operation's fields.
 * An index beyond the table gives a, or zero if there is no a.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

/* Turns the indices of elements into those of their bytes. */
static void index_bytes(const Operation *op)
{
    uint8_t lowest[YMM_BYTES], positions[YMM_BYTES];

    for (int i = 0; i < YMM_BYTES; i++) {
        positions[i] = i % op->lane;
        lowest[i] = i % SEGMENT - positions[i];
    }
    extreme(op->lane, false, false, N, N, constant_lanes(op->lane, op->detail / op->lane));
    shift_left(op->lane, N, N, ctz32(op->lane));
    op3(VPSHUFB, N, N, constant_bytes(lowest));
    op3(VPADDB, N, N, constant_bytes(positions));
}

static void look_up(Path *path)
{
    const Operation *op = path->op;
    bool is_ymm = path->lanes * op->lane > XMM_BYTES;

    if (op->lane > 1) {
        index_bytes(op);
    }
    for (int field = 0; field < op->fields; field++) {
        if (field) {
            op3(VPSUBB, T0, N, constant_lanes(1, field * SEGMENT));
        }
        /* This sets the top bit of an index beyond the segment, for which VPSHUFB gives zero. */
        op3(VPADDUSB, T0, field ? T0 : N, constant_lanes(1, ZERO_BYTE - SEGMENT));
        op2(is_ymm ? VBROADCASTI128 : VMOVUPS, T1, STATE(op->field_offsets[field]));
        op3(VPSHUFB, field ? T1 : R, T1, T0);
        if (field) {
            op3(VPOR, R, R, T1);
        }
    }
    if (op->a.source != UNUSED || op->detail % SEGMENT) {
        op3(VPADDUSB, T0, N, constant_lanes(1, ZERO_BYTE - op->detail));
        op_blend(VPBLENDVB, R, R, op->a.source != UNUSED ? A : constant_lanes(1, 0), T0);
    }
}

const Action LOOK_UP = { .compute = look_up, .spoils_operands = true };
