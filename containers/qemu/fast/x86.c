/*
 * Encode x86 instructions, and keep their constants.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "x86.h"

enum {
    OPERAND_SIZE_PREFIX = 0x66, ESCAPE = 0x0f, REX = 0x40, VEX_TWO_BYTES = 0xc5, VEX_THREE_BYTES = 0xc4,
    MOV_TO_REGISTER = 0xb8, JMP = 0xe9, JCC = 0x80, VZEROUPPER = PS(0x77) | ONLY_XMM,
    MOD_MEMORY = 0x00, MOD_BYTE_OFFSET = 0x40, MOD_LONG_OFFSET = 0x80, MOD_REGISTER = 0xc0, RM_SIB = 4, RM_RIP = 5,
    NO_INDEX = 4,
};

/* Four UD2 instructions. */
static const uint64_t MARK = 0x0b0f0b0f0b0f0b0f;

/* Constants come from instructions' fields and from vector lengths, so there are only some thousands in all. */
enum { MOST_CONSTANTS = 1 << 15 };
static uint8_t *constants;
static GHashTable *known_constants;
static bool is_ymm;

static guint hash_constant(gconstpointer bytes)
{
    uint64_t hash = 0;

    for (int at = 0; at < YMM_BYTES; at += 8) {
        hash = (hash + ldq_he_p(bytes + at)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

static gboolean are_same_constant(gconstpointer a, gconstpointer b)
{
    return !memcmp(a, b, YMM_BYTES);
}

void x86_start(TCGContext *s)
{
    constants = s->code_gen_ptr;
    s->code_gen_ptr += MOST_CONSTANTS * YMM_BYTES;
    known_constants = g_hash_table_new(hash_constant, are_same_constant);
}

Place constant_bytes(const uint8_t bytes[YMM_BYTES])
{
    uint8_t *known = g_hash_table_lookup(known_constants, bytes);

    if (!known) {
        unsigned count = g_hash_table_size(known_constants);
        assert(count < MOST_CONSTANTS);
        known = memcpy(constants + count * YMM_BYTES, bytes, YMM_BYTES);
        g_hash_table_add(known_constants, known);
    }
    return (Place){ .kind = AT_ADDRESS, .offset = (intptr_t)known };
}

Place constant_lanes(int size, uint64_t value)
{
    uint8_t bytes[YMM_BYTES];

    for (int at = 0; at < YMM_BYTES; at++) {
        bytes[at] = value >> (at & (size - 1)) * 8;
    }
    return constant_bytes(bytes);
}

Place constant_prefix(int count, uint8_t value)
{
    uint8_t bytes[YMM_BYTES];

    memset(bytes, ~value, YMM_BYTES);
    memset(bytes, value, count);
    return constant_bytes(bytes);
}

uint8_t *here(void)
{
    return tcg_ctx->code_ptr;
}

static void put(uint64_t value, int size)
{
    /* The writer has made sure of room, and the next bytes overwrite the excess. */
    stq_he_p(tcg_ctx->code_ptr, value);
    tcg_ctx->code_ptr += size;
}

static int digit_of(Opcode opcode)
{
    return opcode >> DIGIT_SHIFT & 7;
}

static void put_operands(int reg, Place other, int immediate_size)
{
    int field = (reg & 7) << 3, base = other.reg & 7;

    if (other.kind == IN_REGISTER) {
        put(MOD_REGISTER | field | base, 1);
        return;
    }
    if (other.kind == AT_ADDRESS) {
        put(MOD_MEMORY | field | RM_RIP, 1);
        put(other.offset - (intptr_t)(here() + 4 + immediate_size), 4);
        return;
    }
    bool is_near = other.offset == (int8_t)other.offset;
    int mod = is_near ? MOD_BYTE_OFFSET : MOD_LONG_OFFSET;
    put(mod | field | base, 1);
    if (base == RM_SIB) {
        put(NO_INDEX << 3 | base, 1);
    }
    put(other.offset, is_near ? 1 : 4);
}

/* The bits R and B, which extend the two register numbers. X lies between them. */
static int high_bits(int reg, Place other)
{
    return (reg & 8) >> 1 | (other.reg & 8) >> 3;
}

static void put_vex_opcode(Opcode opcode, int reg, int source, Place other)
{
    bool is_long = (opcode & ONLY_YMM) || (is_ymm && !(opcode & ONLY_XMM));
    int map = opcode >> MAP_SHIFT & 3, high = high_bits(reg, other);
    int last = (~source & 15) << 3 | is_long << 2 | (opcode >> PREFIX_SHIFT & 3);

    if (map == 1 && !(opcode & VEX_W) && !(high & 3)) {
        put(VEX_TWO_BYTES, 1);
        put((~high & 4) << 5 | last, 1);
    } else {
        put(VEX_THREE_BYTES, 1);
        put((~high & 7) << 5 | map, 1);
        put((opcode & VEX_W ? 0x80 : 0) | last, 1);
    }
    put(opcode, 1);
}

static void put_vex(Opcode opcode, int reg, int source, Place other, int immediate_size, int immediate)
{
    assert(opcode != NO_OPCODE);
    put_vex_opcode(opcode, reg, source, other);
    put_operands(reg, other, immediate_size);
    put(immediate, immediate_size);
}

void set_width(int bytes)
{
    is_ymm = bytes > XMM_BYTES;
}

void op2(Opcode opcode, Place result, Place source)
{
    put_vex(opcode, result.reg, 0, source, 0, 0);
}

void op3(Opcode opcode, Place result, Place first, Place second)
{
    put_vex(opcode, result.reg, first.reg, second, 0, 0);
}

void op2_imm(Opcode opcode, Place result, Place source, int immediate)
{
    put_vex(opcode, result.reg, 0, source, 1, immediate);
}

void op3_imm(Opcode opcode, Place result, Place first, Place second, int immediate)
{
    put_vex(opcode, result.reg, first.reg, second, 1, immediate);
}

void op_memory(Opcode opcode, Place memory)
{
    put_vex(opcode, digit_of(opcode), 0, memory, 0, 0);
}

void op_shift(Opcode opcode, Place result, Place source, int count)
{
    put_vex(opcode, digit_of(opcode), result.reg, source, 1, count);
}

void op_blend(Opcode opcode, Place result, Place if_clear, Place if_set, Place mask)
{
    op3_imm(opcode, result, if_clear, if_set, (mask.reg & 15) << 4);
}

void copy(Place result, Place source)
{
    if (source.kind != IN_REGISTER || source.reg != result.reg) {
        op2(VMOVUPS, result, source);
    }
}

void load_bytes(Place result, Place memory, int bytes)
{
    if (bytes <= 8) {
        op2(bytes <= 4 ? VMOVD : VMOVQ, result, memory);
    } else {
        op2(VMOVUPS | (bytes <= XMM_BYTES ? ONLY_XMM : ONLY_YMM), result, memory);
    }
}

void store_bytes(Place memory, Place source, int bytes)
{
    int piece = pow2floor(bytes);

    if (piece >= XMM_BYTES) {
        op2(VMOVUPS_TO | (piece == XMM_BYTES ? ONLY_XMM : ONLY_YMM), source, memory);
    } else if (piece >= 4) {
        op2(piece == 4 ? VMOVD_TO : VMOVQ_TO, source, memory);
    } else {
        op2_imm(piece == 1 ? VPEXTRB : VPEXTRW, source, memory, 0);
    }
    if (piece == bytes) {
        return;
    }
    if (piece == XMM_BYTES) {
        op2_imm(VEXTRACTI128, source, source, 1);
    } else {
        op_shift(VPSRLDQ, source, source, piece);
    }
    store_bytes(further(memory, piece), source, bytes - piece);
}

static void put_general(Opcode opcode, int size, int reg, Place other, int immediate_size, int32_t immediate)
{
    int rex = (size == 8) << 3 | high_bits(reg, other);

    if (size == 2) {
        put(OPERAND_SIZE_PREFIX, 1);
    }
    if (rex || size == 1) {
        put(REX | rex, 1);
    }
    if (opcode & MAP_0F) {
        put(ESCAPE, 1);
    }
    put(opcode, 1);
    put_operands(reg, other, immediate_size);
    put(immediate, immediate_size);
}

void general(Opcode opcode, int size, Place reg, Place other)
{
    put_general(opcode, size, reg.reg, other, 0, 0);
}

void general_one(Opcode opcode, int size, Place place)
{
    put_general(opcode, size, digit_of(opcode), place, 0, 0);
}

void general_imm(Opcode opcode, int size, Place place, int32_t immediate)
{
    bool is_short = size == 1 || opcode == SHL || opcode == SHR;

    put_general(opcode, size, digit_of(opcode), place, is_short ? 1 : 4, immediate);
}

void multiply_imm(Place result, Place source, int32_t factor)
{
    put_general(IMUL_BY, 8, result.reg, source, 4, factor);
}

void load_general(Place result, Place memory, int size)
{
    general(size == 1 ? MOVZX_BYTE : size == 2 ? MOVZX_WORD : MOV_FROM, MAX(size, 4), result, memory);
}

void store_general(Place memory, Place source, int size)
{
    general(size == 1 ? MOV_TO_BYTE : MOV_TO, size, source, memory);
}

void load_immediate(Place result, uint64_t value)
{
    bool is_wide = value > UINT32_MAX;

    put(REX | is_wide << 3 | high_bits(0, result), 1);
    put(MOV_TO_REGISTER | (result.reg & 7), 1);
    put(value, is_wide ? 8 : 4);
}

/* Until the label has its place, each jump holds the distance to the one before it. */
void jump(Condition condition, Label *label)
{
    if (condition == ALWAYS) {
        put(JMP, 1);
    } else {
        put(ESCAPE, 1);
        put(JCC | condition, 1);
    }
    uint8_t *site = here();
    put(label->last_jump ? site - label->last_jump : 0, 4);
    label->last_jump = site;
}

void jump_back(const uint8_t *address)
{
    put(JMP, 1);
    put(address - (here() + 4), 4);
}

void place_label(Label *label)
{
    while (label->last_jump) {
        uint8_t *site = label->last_jump;
        int32_t distance = ldl_he_p(site);
        label->last_jump = distance ? site - distance : NULL;
        stl_he_p(site, here() - (site + 4));
    }
}

void call(const void *function)
{
    /* Helpers hold SSE instructions, which are very slow while the upper half of a YMM register is in use. */
    put_vex_opcode(VZEROUPPER, 0, 0, REGISTER(0));
    load_immediate(REGISTER(TCG_REG_EAX), (uintptr_t)function);
    general_one(CALL, 4, REGISTER(TCG_REG_EAX));
}

void write_mark(const uint8_t *address)
{
    put(address - here(), 4);
    put(MARK, 8);
}

/* No distance within a block ends in the bytes of UD2, so a mark cannot be found too early. */
uintptr_t find_mark(const uint8_t *from, const uint8_t *end)
{
    const uint8_t *mark = from < end ? memmem(from, end - from, &MARK, sizeof(MARK)) : NULL;

    return mark ? (uintptr_t)(mark - 4 + (int32_t)ldl_he_p(mark - 4)) : 0;
}
