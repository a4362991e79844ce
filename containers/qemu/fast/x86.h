/*
 * Write x86 instructions into the block that TCG is generating. Only x86.c knows how they are encoded.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "tcg/tcg.h"
#include "opcodes.h"

enum { XMM_BYTES = 16, YMM_BYTES = 32 };

/* A register, or memory. */
typedef struct {
    enum { IN_REGISTER, AT_REGISTER, AT_ADDRESS } kind;
    TCGReg reg;
    intptr_t offset;
} Place;

#define REGISTER(name) ((Place){ .kind = IN_REGISTER, .reg = (name) })
#define AT(base, distance) ((Place){ .kind = AT_REGISTER, .reg = (base).reg, .offset = (distance) })
#define STATE(offset) AT(REGISTER(TCG_AREG0), offset)
#define STACK(offset) AT(REGISTER(TCG_REG_CALL_STACK), offset)

static inline Place further(Place place, int distance)
{
    place.offset += distance;
    return place;
}

/* The jumps that wait for one address. */
typedef struct {
    uint8_t *last_jump;
} Label;

/* Takes room for constants from the start of TCG's buffer, where every block can reach them. */
void x86_start(TCGContext *s);
Place constant_bytes(const uint8_t bytes[YMM_BYTES]);
Place constant_lanes(int size, uint64_t value);
/* `value` in the first `count` bytes, and its complement in the others. */
Place constant_prefix(int count, uint8_t value);

/* Vector instructions work on YMM registers while this is above 16. */
void set_width(int bytes);
void op2(Opcode opcode, Place result, Place source);
void op3(Opcode opcode, Place result, Place first, Place second);
void op2_imm(Opcode opcode, Place result, Place source, int immediate);
void op3_imm(Opcode opcode, Place result, Place first, Place second, int immediate);
void op_memory(Opcode opcode, Place memory);
void op_shift(Opcode opcode, Place result, Place source, int count);
void op_blend(Opcode opcode, Place result, Place if_clear, Place if_set, Place mask);
void copy(Place result, Place source);
/* Loads `bytes` rounded up to 4, 8, 16 or 32, and clears the rest of the register. */
void load_bytes(Place result, Place memory, int bytes);
/* Stores exactly `bytes`. Unless that is a power of two, it spoils the register. */
void store_bytes(Place memory, Place source, int bytes);

/* General instructions, on `size` bytes. */
void general(Opcode opcode, int size, Place reg, Place other);
void general_one(Opcode opcode, int size, Place place);
void general_imm(Opcode opcode, int size, Place place, int32_t immediate);
void multiply_imm(Place result, Place source, int32_t factor);
void load_general(Place result, Place memory, int size);
void store_general(Place memory, Place source, int size);
void load_immediate(Place result, uint64_t value);

uint8_t *here(void);
void jump(Condition condition, Label *label);
void jump_back(const uint8_t *address);
void place_label(Label *label);
void call(const void *function);

/* A mark is data that follows a jump. It holds an address, and cannot be mistaken for code. */
void write_mark(const uint8_t *address);
uintptr_t find_mark(const uint8_t *from, const uint8_t *end);
