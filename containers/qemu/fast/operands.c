/*
 * Load a chunk of an operand or of a mask into a host register. These functions may spoil T2.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "writer.h"

void broadcast(Place result, Place source, int size)
{
    op2(BY_SIZE(size, VPBROADCASTB, VPBROADCASTW, VPBROADCASTD, VPBROADCASTQ), result, source);
}

static Opcode widening(const Operand *operand, int lane)
{
    bool has_sign = operand->type == SIGNED;

    if (operand->type == FLOAT) {
        return operand->size == 2 ? VCVTPH2PS : VCVTPS2PD;
    }
    switch (operand->size) {
    case 1:
        return has_sign ? BY_SIZE(lane, 0, VPMOVSXBW, VPMOVSXBD, VPMOVSXBQ) : BY_SIZE(lane, 0, VPMOVZXBW, VPMOVZXBD, VPMOVZXBQ);
    case 2:
        return has_sign ? BY_SIZE(lane, 0, 0, VPMOVSXWD, VPMOVSXWQ) : BY_SIZE(lane, 0, 0, VPMOVZXWD, VPMOVZXWQ);
    default:
        return has_sign ? VPMOVSXDQ : VPMOVZXDQ;
    }
}

/* Takes from the vector at `offset` the bytes that the shuffle numbers from `base`. Returns false if there are none. */
static bool pick_bytes(Place result, const uint8_t *shuffle, int base, int offset, int bytes)
{
    uint8_t picks[YMM_BYTES];
    int last = -1;

    for (int i = 0; i < YMM_BYTES; i++) {
        unsigned from = shuffle[i % SEGMENT] - base;
        picks[i] = from < SEGMENT ? from : ZERO_BYTE;
        last = from < SEGMENT ? MAX(last, (int)from) : last;
    }
    if (last < 0) {
        return false;
    }
    /* A load that is wider than the store before it would stall. */
    load_bytes(result, STATE(offset), bytes > SEGMENT ? bytes : last + 1);
    op3(VPSHUFB, result, result, constant_bytes(picks));
    return true;
}

static void load_shuffled(Place result, const Operand *operand, int at, int bytes)
{
    bool has_first = pick_bytes(result, operand->shuffle, 0, operand->offset + at, bytes);

    if (pick_bytes(has_first ? T2 : result, operand->shuffle, FROM_OTHER, operand->other + at, bytes) && has_first) {
        op3(VPOR, result, result, T2);
    }
}

static void load_lane_numbers(Path *path, int size, Place result)
{
    uint8_t bytes[YMM_BYTES];

    for (int i = 0; i < YMM_BYTES / size; i++) {
        stn_le_p(bytes + i * size, size, path->first + i);
    }
    copy(result, constant_bytes(bytes));
}

static void load_scalar(Path *path, const Operand *operand, Place result)
{
    Place input = path->inputs[operand->offset];

    if (operand->size == 2 && path->op->d.source == SCALAR) {
        general(MOVZX_WORD, 4, SCRATCH, input);
        input = SCRATCH;
    }
    op2(operand->size == 8 || keeps_box(path->op) ? VMOVQ_GENERAL : VMOVD, result, input);
    if (path->count > 1) {
        broadcast(result, result, operand->size);
    }
}

/* Returns where the elements are, as they are stored. That is `result`, unless widening can read them in place. */
static Place load_elements(Path *path, const Operand *operand, int lane, Place result)
{
    int size = operand->half == PACKED ? operand->size : lane;
    int at = path->first * size, bytes = path->lanes * size;
    Place memory = operand->source == MEMORY ? AT(path->inputs[0], at) : STATE(operand->offset + at);

    switch (operand->source) {
    case ELEMENT:
        broadcast(result, STATE(operand->offset), size);
        break;
    case SCALAR:
        load_scalar(path, operand, result);
        break;
    case CONSTANT:
        copy(result, constant_lanes(size, operand->value));
        break;
    case LANE_NUMBERS:
        load_lane_numbers(path, size, result);
        break;
    default:
        if (operand->shuffle) {
            load_shuffled(result, operand, at, bytes);
        } else if (size < lane && path->lanes * lane % XMM_BYTES == 0) {
            return memory;
        } else {
            load_bytes(result, memory, bytes);
        }
    }
    return result;
}

static void flip_signs(Place reg, int lane, int lanes)
{
    uint8_t signs[YMM_BYTES] = { 0 };

    for (int i = 0; i < YMM_BYTES / lane; i++) {
        signs[(i + 1) * lane - 1] = lanes & (i % 2 ? ODD_LANES : EVEN_LANES) ? 0x80 : 0;
    }
    op3(VPXOR, reg, reg, constant_bytes(signs));
}

void load_operand(Path *path, const Operand *operand, int lane, Place result)
{
    Place elements = load_elements(path, operand, lane, result);

    if (operand->half != PACKED) {
        if (operand->half == BOTTOM) {
            shift_left(lane, result, result, lane * 4);
        }
        shift_right(lane, operand->type == SIGNED, result, result, lane * 4);
    } else if (operand->size < lane) {
        op2(widening(operand, lane), result, elements);
        if (operand->type == BFLOAT) {
            op_shift(VPSLLD, result, result, 16);
        }
    }
    if (operand->negated) {
        flip_signs(result, lane, operand->negated);
    }
}

Place find_operand(Path *path, const Operand *operand, Place spare)
{
    int lane = path->op->lane;
    bool is_plain = operand->source == VECTOR && operand->size == lane && !operand->shuffle && !operand->negated;

    if (is_plain && path->lanes * lane % XMM_BYTES == 0) {
        return STATE(operand->offset + path->first * lane);
    }
    load_operand(path, operand, lane, spare);
    return spare;
}

void load_predicate_mask(Path *path, int size)
{
    int stride = path->op->predicate.stride, first_bit = path->first * stride;
    uint8_t picks[YMM_BYTES], bits[YMM_BYTES];

    for (int i = 0; i < YMM_BYTES; i++) {
        int bit = first_bit % 8 + i / size * stride;
        picks[i] = bit / 8 % 4;
        bits[i] = 1 << bit % 8;
    }
    broadcast(MASK, STATE(path->op->predicate.offset + first_bit / 8), path->lanes * stride <= 16 ? 2 : 4);
    op3(VPSHUFB, MASK, MASK, constant_bytes(picks));
    op3(VPAND, MASK, MASK, constant_bytes(bits));
    op3(VPCMPEQB, MASK, MASK, constant_bytes(bits));
}

/* Only a count of up to 256 is cut, so the number of the last lane fits a byte. */
void load_length_mask(Path *path, int size)
{
    uint8_t numbers[YMM_BYTES];

    for (int i = 0; i < YMM_BYTES; i++) {
        numbers[i] = MIN(path->first + i / size, UINT8_MAX);
    }
    broadcast(MASK, STATE(path->op->length.offset), 1);
    op3(VPADDB, MASK, MASK, constant_lanes(1, -1));
    op3(VPMINUB, MASK, MASK, constant_bytes(numbers));
    op3(VPCMPEQB, MASK, MASK, constant_bytes(numbers));
}

bool load_mask(Path *path, int size)
{
    int bytes = path->lanes * size;
    bool is_partial = bytes % XMM_BYTES && !path->is_cut;

    if (path->is_cut) {
        load_length_mask(path, size);
    } else if (is_partial) {
        copy(MASK, constant_prefix(bytes, 0xff));
    }
    if (path->is_masked && (path->is_cut || is_partial)) {
        copy(T2, MASK);
        load_predicate_mask(path, size);
        op3(VPAND, MASK, MASK, T2);
    } else if (path->is_masked) {
        load_predicate_mask(path, size);
    }
    return path->is_masked || path->is_cut || is_partial;
}
