/*
 * Loads and stores whose elements are not in order in memory. Those that are in order are the action MOVE.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

/* Interleaved vectors are moved in groups, of up to one segment of each vector. A YMM register holds two groups' pieces. */
typedef struct {
    /* The offset in each vector, the bytes of each that one group holds, and how many groups there are. */
    int at, bytes, groups;
} Step;

static bool next_step(const Operation *op, Step *step)
{
    step->at += step->bytes * step->groups;
    int left = op->count * op->lane - step->at;
    step->bytes = MIN(left, SEGMENT);
    step->groups = left >= 2 * SEGMENT ? 2 : 1;
    set_width(step->bytes * step->groups);
    return left;
}

static int memory_offset(const Operation *op, int field, int byte)
{
    return (byte / op->lane * op->fields + field) * op->lane + byte % op->lane;
}

/* Builds a field from the pieces of memory in our first registers, or a piece from the fields there. */
static Place gather_bytes(const Operation *op, const Step *step, bool is_store, int wanted)
{
    bool is_first = true;

    for (int source = 0; source < op->fields; source++) {
        int field = is_store ? source : wanted, piece = is_store ? wanted : source;
        uint8_t picks[YMM_BYTES];
        bool is_used = false;

        memset(picks, ZERO_BYTE, sizeof(picks));
        for (int byte = 0; byte < step->bytes; byte++) {
            unsigned in_piece = memory_offset(op, field, byte) - piece * SEGMENT;
            if (in_piece < SEGMENT) {
                picks[is_store ? in_piece : byte] = is_store ? byte : in_piece;
                is_used = true;
            }
        }
        if (!is_used) {
            continue;
        }
        if (op->lane == SEGMENT) {
            return OWN_VECTOR(source);
        }
        memcpy(picks + SEGMENT, picks, SEGMENT);
        op3(VPSHUFB, is_first ? T0 : T1, OWN_VECTOR(source), constant_bytes(picks));
        if (!is_first) {
            op3(VPOR, T0, T0, T1);
        }
        is_first = false;
    }
    return T0;
}

/* With a tail, a field is a whole register, so its last segment can be stored whole. */
static void store_field(const Operation *op, const Step *step, int offset, Place field)
{
    int bytes = step->bytes * step->groups;

    if (bytes < SEGMENT && op->tail.source == CONSTANT) {
        if (op->tail.value) {
            op3(VPOR, field, field, constant_prefix(bytes, 0));
        }
        bytes = SEGMENT;
    }
    store_bytes(STATE(offset + step->at), field, bytes);
}

/* Each vector's bytes must be a multiple of 8. */
static void load_fields(Path *path)
{
    const Operation *op = path->op;

    for (Step step = { 0 }; next_step(op, &step);) {
        int group = step.bytes * op->fields;
        for (int at = 0; at < group; at += SEGMENT) {
            Place piece = OWN_VECTOR(at / SEGMENT), memory = AT(path->inputs[0], step.at * op->fields + at);
            load_bytes(piece, memory, MIN(group - at, SEGMENT));
            if (step.groups == 2) {
                op3_imm(VINSERTI128, piece, piece, further(memory, group), 1);
            }
        }
        for (int field = 0; field < op->fields; field++) {
            store_field(op, &step, op->field_offsets[field], gather_bytes(op, &step, false, field));
        }
    }
    for (int field = 0; field < op->fields; field++) {
        fill_tail(op, op->field_offsets[field], ROUND_UP(op->count * op->lane, SEGMENT));
    }
}

static void store_fields(Path *path)
{
    const Operation *op = path->op;

    for (Step step = { 0 }; next_step(op, &step);) {
        int group = step.bytes * op->fields;
        for (int field = 0; field < op->fields; field++) {
            load_bytes(OWN_VECTOR(field), STATE(op->field_offsets[field] + step.at), step.bytes * step.groups);
        }
        for (int at = 0; at < group; at += SEGMENT) {
            Place memory = AT(path->inputs[0], step.at * op->fields + at);
            Place piece = gather_bytes(op, &step, true, at / SEGMENT);
            store_bytes(memory, piece, MIN(group - at, SEGMENT));
            if (step.groups == 2) {
                op2_imm(VEXTRACTI128, piece, further(memory, group), 1);
            }
        }
    }
}

/* The stride is the second input. Any element may fault, so the guest's count of those that are done is kept. */
static void move_one_by_one(Path *path, bool is_store)
{
    const Operation *op = path->op;

    general(MOV_FROM, 8, SCRATCH, path->inputs[0]);
    for (int i = 0; i < op->count; i++) {
        for (int field = 0; field < op->fields; field++) {
            Place element = STATE(op->field_offsets[field] + i * op->lane), memory = AT(SCRATCH, field * op->lane);
            load_general(SCRATCH2, is_store ? element : memory, op->lane);
            store_general(is_store ? memory : element, SCRATCH2, op->lane);
        }
        general_imm(MOV_IMM, 4, STATE(op->progress), (i + 1) % op->count);
        general(ADD_FROM, 8, SCRATCH, path->inputs[1]);
    }
}

static void require_one_page(Path *path)
{
    general_imm(CMP_IMM, 8, path->inputs[1], HOST_PAGE);
    jump(IF_ABOVE, path->otherwise);
    multiply_imm(SCRATCH, path->inputs[1], path->count - 1);
    general(ADD_FROM, 4, SCRATCH, path->inputs[0]);
    general(LEA, 4, SCRATCH, AT(SCRATCH, path->op->lane - 1));
    general(XOR_FROM, 4, SCRATCH, path->inputs[0]);
    general_imm(TEST_IMM, 4, SCRATCH, -HOST_PAGE);
    jump(IF_NOT_ZERO, path->otherwise);
}

/* The hot path builds whole vectors, since a vector that is stored in pieces stalls the next load of it. */
static void load_strided(Path *path)
{
    const Operation *op = path->op;
    int per_segment = SEGMENT / op->lane;

    if (path->is_careful || op->fields > 1) {
        move_one_by_one(path, false);
        for (int field = 0; field < op->fields; field++) {
            fill_tail(op, op->field_offsets[field], op->count * op->lane);
        }
        return;
    }
    require_one_page(path);
    general(MOV_FROM, 8, SCRATCH, path->inputs[0]);
    while (next_chunk(path)) {
        for (int i = 0; i < path->lanes; i++) {
            Place half = i < per_segment ? R : T0;
            if (i % per_segment == 0) {
                broadcast(half, AT(SCRATCH, 0), op->lane);
            } else {
                op3_imm(BY_SIZE(op->lane, VPINSRB, VPINSRW, VPINSRD, VPINSRQ), half, half, AT(SCRATCH, 0), i % per_segment);
            }
            general(ADD_FROM, 8, SCRATCH, path->inputs[1]);
        }
        if (path->lanes > per_segment) {
            op3_imm(VINSERTI128, R, R, T0, 1);
        }
        store_result(path, R);
    }
}

static void store_strided(Path *path)
{
    move_one_by_one(path, true);
}

const Action LOAD_FIELDS = { .write = load_fields };
const Action STORE_FIELDS = { .write = store_fields };
const Action LOAD_STRIDED = { .write = load_strided, .has_careful_path = true };
const Action STORE_STRIDED = { .write = store_strided };
