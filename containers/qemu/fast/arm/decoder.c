/*
 * Decode the NEON instructions that QEMU does one element at a time, with no helper. Every AArch64 chip has them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "arm.h"

/* The fields that all the classes have. */
typedef struct {
    uint32_t word;
    int d, n, m, size, opcode;
    bool is_quad, is_unsigned;
} Fields;

/* A class of encodings, as the Arm manual groups them. Its rules are indexed by opcode, and then by the bit U. */
typedef struct {
    uint32_t mask, value;
    int opcode_position, opcode_bits;
    const Rule (*rules)[2];
    bool (*decode)(Operation *op, const Rule *rule, Fields *fields);
} Class;

#define EITHER_SIGN(...) { { .type = SIGNED, __VA_ARGS__ }, { .type = UNSIGNED, __VA_ARGS__ } }
#define NARROWING .action = &MOVE, .wide = "n"

static const Rule three_different[16][2] = {
    [0x0] = EITHER_SIGN(.name = "addl", .action = &ADD, .wide = "d"),
    [0x1] = EITHER_SIGN(.name = "addw", .action = &ADD, .wide = "dn"),
    [0x2] = EITHER_SIGN(.name = "subl", .action = &SUBTRACT, .wide = "d"),
    [0x3] = EITHER_SIGN(.name = "subw", .action = &SUBTRACT, .wide = "dn"),
    [0x4] = { { "addhn", .action = &ADD, .wide = "nm" }, { "raddhn", .action = &ADD, .wide = "nm", .rounds = true } },
    [0x5] = EITHER_SIGN(.name = "abal", .action = &ADD_DIFFERENCE, .wide = "d"),
    [0x6] = { { "subhn", .action = &SUBTRACT, .wide = "nm" }, { "rsubhn", .action = &SUBTRACT, .wide = "nm", .rounds = true } },
    [0x7] = EITHER_SIGN(.name = "abdl", .action = &DIFFERENCE, .wide = "d"),
    [0x8] = EITHER_SIGN(.name = "mlal", .action = &MULTIPLY_ADD, .wide = "d"),
    [0xa] = EITHER_SIGN(.name = "mlsl", .action = &MULTIPLY_SUBTRACT, .wide = "d"),
    [0xc] = EITHER_SIGN(.name = "mull", .action = &MULTIPLY, .wide = "d"),
};

static const Rule by_element[16][2] = {
    [0x2] = EITHER_SIGN(.name = "mlal", .action = &MULTIPLY_ADD, .wide = "d"),
    [0x6] = EITHER_SIGN(.name = "mlsl", .action = &MULTIPLY_SUBTRACT, .wide = "d"),
    [0xa] = EITHER_SIGN(.name = "mull", .action = &MULTIPLY, .wide = "d"),
};

static const Rule shift_by_immediate[32][2] = {
    [0x10] = { { "shrn", NARROWING }, { "sqshrun", NARROWING, .signed_ones = "n", .saturates = true } },
    [0x11] = { { "rshrn", NARROWING, .rounds = true },
               { "sqrshrun", NARROWING, .signed_ones = "n", .rounds = true, .saturates = true } },
    [0x12] = EITHER_SIGN(.name = "qshrn", NARROWING, .saturates = true),
    [0x13] = EITHER_SIGN(.name = "qrshrn", NARROWING, .rounds = true, .saturates = true),
    [0x14] = EITHER_SIGN(.name = "shll", .action = &MOVE, .wide = "d"),
};

static const Rule two_registers[32][2] = {
    [0x12] = { { "xtn", NARROWING }, { "sqxtun", NARROWING, .signed_ones = "n", .saturates = true } },
    [0x13] = { [1] = { "shll", .action = &MOVE, .wide = "d" } },
    [0x14] = EITHER_SIGN(.name = "qxtn", NARROWING, .saturates = true),
};

static const Rule across_lanes[32][2] = {
    [0x03] = EITHER_SIGN(.name = "addlv", .action = &SUM_OF_ALL, .wide = "d"),
    [0x0a] = EITHER_SIGN(.name = "maxv", .action = &GREATEST_OF_ALL),
    [0x1a] = EITHER_SIGN(.name = "minv", .action = &LEAST_OF_ALL),
    [0x1b] = { { "addv", .action = &SUM_OF_ALL } },
};

static const Rule three_same[32][2] = {
    [0x08] = EITHER_SIGN(.name = "shl", .action = &SHIFT_EITHER_WAY),
};

static const Rule permute[4][2] = {
    [UNZIP] = { { "uzp", .action = &MOVE } },
    [TRANSPOSE] = { { "trn", .action = &MOVE } },
    [ZIP] = { { "zip", .action = &MOVE } },
};

static const Rule extract[1][2] = { { [1] = { "ext", .action = &MOVE } } };

static int bytes_of(const Fields *fields)
{
    return fields->is_quad ? NEON_BYTES : 8;
}

/* The narrow operands have 8 bytes, and Q chooses the upper half of their registers. */
static bool decode_mixed_widths(Operation *op, const Rule *rule, Fields *fields)
{
    int size = fields->size, upper = fields->is_quad ? 8 : 0;

    apply_rule(op, rule, size);
    op->count = 8 / size;
    op->n.offset += op->n.size == size ? upper : 0;
    op->m.offset += op->m.size == size ? upper : 0;
    op->is_upper_half = op->d.size == size && fields->is_quad;
    return true;
}

static bool decode_three_different(Operation *op, const Rule *rule, Fields *fields)
{
    op->m = VECTOR_AT(register_offset(fields->m));
    decode_mixed_widths(op, rule, fields);
    op->right_shift = op->d.size == fields->size ? fields->size * 8 : 0;
    return true;
}

static bool decode_by_element(Operation *op, const Rule *rule, Fields *fields)
{
    int index = extract32(fields->word, 11, 1) << 2 | extract32(fields->word, 20, 2);
    bool is_half = fields->size == 2;

    decode_mixed_widths(op, rule, fields);
    op->m.source = ELEMENT;
    op->m.offset = is_half ? register_offset(fields->m & 15) + index * 2 : register_offset(fields->m) + index / 2 * 4;
    return is_half || fields->size == 4;
}

/* The highest bit of the immediate gives the size, and the others the count. */
static bool decode_shift(Operation *op, const Rule *rule, Fields *fields)
{
    int immediate = extract32(fields->word, 16, 7), bits = pow2floor(immediate);

    if (bits < 8) {
        return false;
    }
    fields->size = bits / 8;
    decode_mixed_widths(op, rule, fields);
    op->right_shift = op->d.size == fields->size ? 2 * bits - immediate : bits - immediate;
    return true;
}

static bool decode_two_registers(Operation *op, const Rule *rule, Fields *fields)
{
    decode_mixed_widths(op, rule, fields);
    op->right_shift = op->d.size == fields->size ? 0 : -fields->size * 8;
    return true;
}

static bool decode_across(Operation *op, const Rule *rule, Fields *fields)
{
    apply_rule(op, rule, fields->size);
    op->count = bytes_of(fields) / fields->size;
    return op->count >= 4;
}

static bool decode_three_same(Operation *op, const Rule *rule, Fields *fields)
{
    op->m = VECTOR_AT(register_offset(fields->m));
    apply_rule(op, rule, fields->size);
    op->count = bytes_of(fields) / fields->size;
    return fields->size < 8;
}

static bool decode_permute(Operation *op, const Rule *rule, Fields *fields)
{
    apply_rule(op, rule, fields->size);
    op->count = bytes_of(fields) / fields->size;
    op->n.shuffle = permutation(fields->opcode, extract32(fields->word, 14, 1), fields->size, bytes_of(fields));
    op->n.other = register_offset(fields->m);
    return op->count > 1;
}

static bool decode_extract(Operation *op, const Rule *rule, Fields *fields)
{
    int start = extract32(fields->word, 11, 4), bytes = bytes_of(fields);
    uint8_t *shuffle = new_shuffle();

    apply_rule(op, rule, 1);
    for (int i = 0; i < bytes; i++) {
        shuffle[i] = (start + i) / bytes * FROM_OTHER + (start + i) % bytes;
    }
    op->count = bytes;
    op->n.shuffle = shuffle;
    op->n.other = register_offset(fields->m);
    return start < bytes;
}

static const Class classes[] = {
    { .mask = 0x9f200c00, .value = 0x0e200000, .opcode_position = 12, .opcode_bits = 4, three_different, decode_three_different },
    { .mask = 0x9f000400, .value = 0x0f000000, .opcode_position = 12, .opcode_bits = 4, by_element, decode_by_element },
    { .mask = 0x9f800400, .value = 0x0f000400, .opcode_position = 11, .opcode_bits = 5, shift_by_immediate, decode_shift },
    { .mask = 0x9f3e0c00, .value = 0x0e200800, .opcode_position = 12, .opcode_bits = 5, two_registers, decode_two_registers },
    { .mask = 0x9f3e0c00, .value = 0x0e300800, .opcode_position = 12, .opcode_bits = 5, across_lanes, decode_across },
    { .mask = 0x9f200400, .value = 0x0e200400, .opcode_position = 11, .opcode_bits = 5, three_same, decode_three_same },
    { .mask = 0xbf208c00, .value = 0x0e000800, .opcode_position = 12, .opcode_bits = 2, permute, decode_permute },
    { .mask = 0xbfe08400, .value = 0x2e000000, .opcode_position = 10, .opcode_bits = 1, extract, decode_extract },
};

static const Class NEON = { .mask = 0x9e000000, .value = 0x0e000000 };

static bool is_in(const Class *class, uint32_t word)
{
    return (word & class->mask) == class->value;
}

static bool translate(DisasContext *s, const Class *class, uint32_t word)
{
    Fields fields = {
        .word = word,
        .d = extract32(word, 0, 5),
        .n = extract32(word, 5, 5),
        .m = extract32(word, 16, 5),
        .size = 1 << extract32(word, 22, 2),
        .opcode = extract32(word, class->opcode_position, class->opcode_bits),
        .is_quad = extract32(word, 30, 1),
        .is_unsigned = extract32(word, 29, 1),
    };
    const Rule *rule = &class->rules[fields.opcode][fields.is_unsigned];
    Operation op = { .d = VECTOR_AT(register_offset(fields.d)), .n = VECTOR_AT(register_offset(fields.n)) };

    if (rule->action == &MULTIPLY_ADD || rule->action == &MULTIPLY_SUBTRACT || rule->action == &ADD_DIFFERENCE) {
        op.a = op.d;
    }
    finish_as_neon(&op, vec_full_reg_size(s));
    return rule->name && class->decode(&op, rule, &fields) && choose_lane(&op, rule, fields.size) &&
           add_operation(&op, NULL, NULL);
}

/*
 * Linux ignores the top byte of an address only if bit 55 is clear. An address with that bit set faults whatever its top byte is,
 * and ignoring it there too saves a step in every load and store.
 */
static void ignore_every_top_byte(DisasContext *s)
{
    enum { IN_LOWER_HALF = 1, IN_BOTH_HALVES = 3 };

    if (s->tbid == IN_LOWER_HALF && !s->mte_active[0]) {
        s->tbid = IN_BOTH_HALVES;
    }
}

bool fast_arm_instruction(DisasContext *s, uint32_t word)
{
    if (!fast_vectors) {
        return false;
    }
    ignore_every_top_byte(s);
    /* QEMU raises the exceptions. */
    if (!is_in(&NEON, word) || s->fp_excp_el || (s->sme_trap_nonstreaming && s->is_nonstreaming)) {
        return false;
    }
    for (int i = 0; i < ARRAY_SIZE(classes); i++) {
        if (is_in(&classes[i], word)) {
            return translate(s, &classes[i], word);
        }
    }
    return false;
}
