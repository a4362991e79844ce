/*
 * Arm's vector loads and stores. Those that check memory tags or alignment are left to QEMU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "../access.h"
#include "arm.h"

typedef union {
    struct { uint8_t is_store, first, repeats, fields, bytes, size; };
    uint64_t bits;
} Structures;

/* The fallback at the end of a page. It moves the same pieces in the same order as QEMU's own code. */
static void move_structures(CPUARMState *env, vaddr address, uint64_t bits, uintptr_t return_address)
{
    Structures move = { .bits = bits };

    for (int repeat = 0; repeat < move.repeats; repeat++) {
        for (int at = 0; at < move.bytes; at += move.size) {
            for (int field = 0; field < move.fields; field++, address += move.size) {
                void *element = (char *)env + register_offset(move.first + repeat + field) + at;
                move_element(move.is_store, element, address, move.size, return_address);
            }
        }
    }
}

static void set_fallback(Operation *op, const void *function, uint64_t bits)
{
    Argument arguments[] = { { STATE_POINTER }, { INPUT }, { IMMEDIATE, bits }, { RETURN_ADDRESS } };

    op->fallback.function = function;
    op->fallback.count = ARRAY_SIZE(arguments);
    memcpy(op->fallback.arguments, arguments, sizeof(arguments));
}

/* Most accesses name an alignment that holds only for device memory, which user mode does not have. */
static bool is_plain(MemOp access)
{
    return fast_vectors && !(access & MO_BSWAP) && !memop_alignment_bits(access);
}

static bool add_move(const Operation *op, TCGv_i64 address)
{
    return add_operation(op, NULL, (TCGTemp *[MOST_INPUTS]){ tcgv_i64_temp(address) });
}

/*
 * QEMU writes a register in two pieces, which stalls the next instruction that reads it whole. Smaller loads mostly feed scalar
 * floats, for which QEMU's own are faster. Only a store needs a guard, since QEMU's may write its first half and then fault.
 */
bool fast_neon_register(DisasContext *s, bool is_store, int reg, TCGv_i64 address, MemOp access)
{
    int size = 8;
    Structures halves = { { is_store, reg, .repeats = 1, .fields = 1, NEON_BYTES, size } };

    if (!is_plain(access) || memop_size(access) < NEON_BYTES) {
        return false;
    }
    Operation op = { .lane = size, .count = NEON_BYTES / size, .d.size = size, .n.size = size };
    move_vector(&op, is_store, register_offset(reg), size);
    finish_as_neon(&op, vec_full_reg_size(s));
    set_fallback(&op, move_structures, halves.bits);
    op.span = is_store ? NEON_BYTES : 0;
    return add_move(&op, address);
}

bool fast_neon_structures(DisasContext *s, bool is_store, int first, int repeats, int fields, bool is_quad,
                          TCGv_i64 address, MemOp access)
{
    int size = memop_size(access), bytes = is_quad ? NEON_BYTES : 8;
    Structures move = { { is_store, first, repeats, fields, bytes, size } };
    Operation op = { .lane = size, .count = bytes / size, .d.size = size, .n.size = size };

    if (!is_plain(access)) {
        return false;
    }
    for (int i = 0; i < repeats * fields; i++) {
        op.field_offsets[i] = register_offset(first + i);
    }
    move_fields(&op, is_store, repeats * fields);
    /* Whole vectors in a row are interleaved vectors of one element each. */
    if (fields == 1) {
        op.lane = bytes;
        op.count = 1;
    }
    finish_as_neon(&op, NEON_BYTES);
    set_fallback(&op, move_structures, move.bits);
    return add_move(&op, address);
}

/* `detail` is the number of fields, or minus the size in memory of the elements of a single vector. */
bool complete_sve_move(Operation *op, const Call *call)
{
    bool is_store = g_str_has_prefix(call->name, "sve_st");
    int detail = call->rule->detail;

    op->count = call->bytes / call->size;
    op->predicate.stride = call->size;
    op->predicate.is_usually_full = true;
    op->inactive = CONSTANT_OF(0);
    if (detail > 1) {
        for (int field = 0; field < detail; field++) {
            op->field_offsets[field] = register_offset(call->data + field);
        }
        move_fields(op, is_store, detail);
    } else {
        move_vector(op, is_store, register_offset(call->data), detail < 0 ? -detail : call->size);
    }
    return call->data >= 0 && call->data < REGISTER_COUNT;
}
