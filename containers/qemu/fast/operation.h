/*
 * An operation says what one guest instruction does, in terms that belong to no guest.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "tcg/tcg.h"
#include "fpu/softfloat-types.h"
#include "hooks.h"
#include "opcodes.h"

enum { MOST_INPUTS = 3, MOST_ARGUMENTS = 7, MOST_FIELDS = 8, SEGMENT = 16 };
/* The most vectors that fit the host's registers, for an interleaved move or a table. */
enum { FEW_FIELDS = 4 };
/* In a shuffle, the bytes from 16 come from the other vector. */
enum { FROM_OTHER = SEGMENT, ZERO_BYTE = 0x80 };
enum { EVEN_LANES = 1, ODD_LANES = 2, ALL_LANES = 3 };

typedef enum { UNSIGNED, SIGNED, FLOAT, BFLOAT } ElementType;

typedef enum {
    UNUSED,
    VECTOR,         /* In the guest's state, at `offset`. */
    ELEMENT,        /* One element there, in every lane. */
    MEMORY,         /* At the address in the first input. */
    SCALAR,         /* The input with the number `offset`, in every lane. As a result, the output. */
    CONSTANT,
    LANE_NUMBERS,
    BITS,           /* As a result, one bit for each lane. */
    PREDICATE,      /* As a result, a bit at each lane's first byte. Any output gets the flags that masks.c explains. */
} Source;

/* Elements that are smaller than the operation's lanes are widened as they are read, and narrowed as they are written. */
typedef struct {
    Source source;
    ElementType type;
    int size, offset;
    int64_t value;
    /* Rearranges each 16 bytes of a vector, and of the one at `other`. */
    const uint8_t *shuffle;
    int other;
    /* Takes only the bottom or the top half of each lane. */
    enum { PACKED, BOTTOM, TOP } half;
    /* The lanes whose sign is flipped. */
    int negated;
} Operand;

typedef struct Action Action;

typedef struct {
    enum { STATE_POINTER, IMMEDIATE, INPUT, RETURN_ADDRESS } kind;
    int64_t value;
} Argument;

typedef struct {
    const Action *action;
    /* It computes `count` lanes of `lane` bytes each: d = action(n, m, a). */
    int lane, count;
    Operand d, n, m, a;
    /* A number that the action explains. */
    int detail;

    /* What happens to integer results, in this order. A negative shift is to the left. */
    int right_shift;
    bool rounds, saturates;
    /* Where saturation is noted, if its size is not 0. */
    struct { int offset, size; } saturated;

    /* With a `stride`, lane i is active if the bit i * stride is set. The others get `inactive`. */
    struct { int offset, stride; bool is_usually_full; } predicate;
    Operand inactive;

    /* With `is_guessed`, the true count is in the state. If it is `most` or less, the careful path can follow it. */
    struct { bool is_guessed; int offset, most; } length;
    /* If this is a constant, it fills d from the last lane to the byte `tail_end`. */
    Operand tail;
    int tail_end;
    /* The 8 bytes of the result are the upper half of d. */
    bool is_upper_half;
    /* A part of d may be written before a part of an operand that it overlaps is read. */
    bool overlaps;
    /* Scalar floats fill the rest of their 64 bits with ones. */
    bool is_boxed;

    /* The offset of the float status, the rounding that it must have, and whether it may or does flush to zero. */
    struct { int offset; FloatRoundMode rounding; bool may_flush, flushes; } status;
    /* With `is_checked`, a byte of the state must have this value. */
    struct { bool is_checked; int offset, value; } mode;

    /* The bytes of guest memory that must lie in one page. */
    int span;
    /* The vectors of an interleaved move or of a table. */
    int fields, field_offsets[MOST_FIELDS];
    /* The offset of the guest's count of elements that a faulting move has done. */
    int progress;

    /* The flags of the block that a jump seeks. */
    struct { uint32_t flags; uint64_t cs_base; } target;

    /* What runs if a guard fails. Until then, the operation changes nothing. */
    struct { const void *function; int count; Argument arguments[MOST_ARGUMENTS]; } fallback;
} Operation;

#define VECTOR_AT(at) ((Operand){ .source = VECTOR, .offset = (at) })
#define CONSTANT_OF(number) ((Operand){ .source = CONSTANT, .value = (number) })

/* Adds the operation to the block. Returns false if the fast paths cannot do it. */
bool add_operation(const Operation *operation, TCGTemp *output, TCGTemp *const inputs[MOST_INPUTS]);

/* The bytes that an operation on lanes may touch, for `count` elements of `size` in guest memory. */
int span_of(int count, int size, bool is_store);

/* Room for a shuffle, which lasts until the block is done. */
static inline uint8_t *new_shuffle(void)
{
    return memset(tcg_malloc(SEGMENT), ZERO_BYTE, SEGMENT);
}

/* Makes element `to` of a shuffle's result the element that starts at byte `from`. */
static inline void shuffle_element(uint8_t *shuffle, int size, int to, int from)
{
    for (int byte = 0; byte < size; byte++) {
        shuffle[to * size + byte] = from + byte;
    }
}

/* integers.c. The type of n says whether they are signed. */
extern const Action MOVE, ADD, SUBTRACT, AND, AND_NOT, OR, XOR, MINIMUM, MAXIMUM, DIFFERENCE, ADD_DIFFERENCE;
extern const Action MULTIPLY, MULTIPLY_ADD, MULTIPLY_SUBTRACT, EQUAL, NOT_EQUAL, LESS, LESS_OR_EQUAL;
extern const Action SHIFT_LEFT, SHIFT_RIGHT, ROTATE_RIGHT, ROTATE_LEFT, SHIFT_EITHER_WAY, ROUNDING_SHIFT_EITHER_WAY;
extern const Action ABSOLUTE, COUNT_ONES, INTERLEAVE, JOIN, COPY_SIGN, COPY_OPPOSITE_SIGN, XOR_SIGN;
/* masks.c */
extern const Action AND_MASKS, OR_MASKS, XOR_MASKS;
enum { INVERTS_M = 1, INVERTS_RESULT = 2 };
/* reductions.c */
extern const Action SUM_OF_ALL, LEAST_OF_ALL, GREATEST_OF_ALL, ORDERED_FLOAT_SUM, PAIRWISE_FLOAT_SUM;
/* floats.c */
extern const Action FLOAT_ADD, FLOAT_SUBTRACT, FLOAT_DIFFERENCE, FLOAT_MULTIPLY, FLOAT_DIVIDE, FLOAT_ROOT;
extern const Action FUSED_ADD, FUSED_SUBTRACT, FUSED_NEGATED_ADD, FUSED_NEGATED_SUBTRACT, FLOAT_MINIMUM, FLOAT_MAXIMUM;
extern const Action FLOAT_EQUAL, FLOAT_NOT_EQUAL, FLOAT_LESS, FLOAT_LESS_OR_EQUAL, FLOAT_ORDER;
extern const Action FLOAT_WIDEN, FLOAT_NARROW, FLOAT_ROUND, FROM_INTEGER, TO_INTEGER;
/* rounding.c */
extern const Action SET_ROUNDING, SWAP_ROUNDING;
/* products.c */
extern const Action BYTE_DOT, BYTE_MATRIX, BFLOAT_DOT, BFLOAT_MATRIX, OUTER_PRODUCT;
/* moves.c, tables.c and jumps.c */
extern const Action LOAD_FIELDS, STORE_FIELDS, LOAD_STRIDED, STORE_STRIDED, LOOK_UP, FIND_BLOCK;
