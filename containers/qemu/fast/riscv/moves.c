/*
 * RVV's loads and stores.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "exec/translation-block.h"
#include "../access.h"
#include "riscv.h"
#include "moves.h"

/* Each element of a strided move has code of its own. */
enum { MOST_STRIDED = 128 };

static bool is_store_helper(const Call *call)
{
    return g_str_has_prefix(call->name, "vs");
}

/* QEMU's helpers apply pointer masking themselves. */
static bool has_plain_addresses(void)
{
    return BLOCK_FLAG(PM_PMM) == PMM_FIELD_DISABLED;
}

static void find_fields(Operation *op, const Call *call)
{
    op->fields = FIELD_EX32(call->data, VDATA, NF);
    for (int field = 0; field < op->fields; field++) {
        op->field_offsets[field] = op->d.offset + field * op->tail_end;
    }
}

bool unit_stride(Operation *op, const Call *call)
{
    int fields = FIELD_EX32(call->data, VDATA, NF);

    if (fields == 1) {
        move_vector(op, is_store_helper(call), op->d.offset, call->size);
        return has_plain_addresses();
    }
    find_fields(op, call);
    move_fields(op, is_store_helper(call), fields);
    return fields <= FEW_FIELDS && op->count * call->size % 8 == 0 && has_plain_addresses();
}

bool any_stride(Operation *op, const Call *call)
{
    find_fields(op, call);
    move_vector(op, is_store_helper(call), op->d.offset, call->size);
    op->action = call->rule->action;
    op->span = 0;
    op->progress = offsetof(CPURISCVState, vstart);
    return op->count * op->fields <= MOST_STRIDED && has_plain_addresses();
}

/* The fallback at the end of a page. It moves the same pieces as QEMU's own code, and leaves the same vstart at a fault. */
static void move_whole_registers(CPURISCVState *env, uint64_t *registers, vaddr address, int bytes, int log2_lane, bool is_store,
                                 uintptr_t return_address)
{
    for (int at = 0; at < bytes; at += 8) {
        env->vstart = at >> log2_lane;
        move_element(is_store, &registers[at / 8], address + at, 8, return_address);
    }
    env->vstart = 0;
}

bool fast_whole_registers(bool is_store, int first, int count, int log2_lane, TCGv_i64 address)
{
    int register_bytes = riscv_cpu_cfg(current_state())->vlenb, bytes = count * register_bytes;
    int offset = offsetof(CPURISCVState, vreg) + first * register_bytes;
    Operation op = {
        .lane = 8,
        .count = bytes / 8,
        .d.size = 8,
        .n.size = 8,
        .fallback = {
            .function = move_whole_registers,
            .count = 7,
            .arguments = {
                { STATE_POINTER }, { STATE_POINTER, offset }, { INPUT }, { IMMEDIATE, bytes }, { IMMEDIATE, log2_lane },
                { IMMEDIATE, is_store }, { RETURN_ADDRESS },
            },
        },
    };

    move_vector(&op, is_store, offset, 8);
    return fast_vectors && add_operation(&op, NULL, (TCGTemp *[MOST_INPUTS]){ tcgv_i64_temp(address) });
}
