/*
 * What the code that writes operations shares.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "operation.h"
#include "x86.h"

/* TCG leaves these registers to us. N, M and A hold the operands, and R the result. */
#define SCRATCH REGISTER(TCG_REG_R11)
#define SCRATCH2 REGISTER(TCG_REG_R10)
enum { FIRST_OWN_VECTOR = TCG_REG_XMM6 };
#define OWN_VECTOR(number) REGISTER(FIRST_OWN_VECTOR + (number))
#define N OWN_VECTOR(0)
#define M OWN_VECTOR(1)
#define A OWN_VECTOR(2)
#define R OWN_VECTOR(3)
#define T0 OWN_VECTOR(4)
#define T1 OWN_VECTOR(5)
#define T2 OWN_VECTOR(6)
#define MASK OWN_VECTOR(7)
/* The top bit of a lane is set here if, in any chunk, the host's result may not be the guest's. */
#define BAD OWN_VECTOR(8)
#define HELD OWN_VECTOR(9)

/* A guest's pages are never smaller than the host's. */
enum { HOST_PAGE = 4096 };

/* Our part of the stack frame. */
enum {
    SAVED_GENERAL = TCG_STATIC_CALL_ARGS_SIZE + TCG_STATIC_FRAME_SIZE,
    SAVED_VECTORS = SAVED_GENERAL + 16 * 8,
    SAVED_MXCSR = SAVED_VECTORS + (FIRST_OWN_VECTOR - TCG_REG_XMM0) * YMM_BYTES,
    STAGED = SAVED_MXCSR + YMM_BYTES,
    MOST_STAGED = 1024,
};
QEMU_BUILD_BUG_ON(STAGED + MOST_STAGED > SAVED_GENERAL + FAST_STACK_SIZE);

/* One of an operation's two paths, the hot or the careful, as it is being written. */
typedef struct {
    const Operation *op;
    Place inputs[MOST_INPUTS], output;
    bool is_careful;
    /* Whether it applies the predicate, and the count in the guest's state. */
    bool is_masked, is_cut;
    int count;
    /* The next path, and the fallback. */
    Label *otherwise, *failed;
    /* The lanes that the host's registers hold now. */
    int first, lanes;
} Path;

/*
 * How to tell whether the host's float result is the guest's. With LIKE_N, it may be zero only where n is.
 * With BY_ITSELF, the action sets the top bit of each good lane in T0.
 */
typedef enum { NO_FLOATS, SUM, PRODUCT, LIKE_N, NO_NANS, BY_ITSELF } Check;

struct Action {
    /* Computes R from N, M and A. */
    void (*compute)(Path *path);
    /* Writes a whole path, for an action that does not work lane by lane. */
    void (*write)(Path *path);
    /* For lanes of 1, 2, 4 and 8 bytes. */
    Opcode opcodes[4];
    Relation relation;
    Check check;
    bool can_be_inexact, spoils_operands, has_careful_path, can_mask;
    int least_lane;
    /* What a reduction combines lanes with. */
    const Action *step;
};

#define BY_SIZE(size, ...) (((const Opcode[4]){ __VA_ARGS__ })[__builtin_ctz(size)])

static inline uint64_t sign_bit(int size)
{
    return 1ull << (size * 8 - 1);
}

static inline bool is_signed(const Operation *op)
{
    return op->n.type == SIGNED;
}

/* writer.c */
void require_full_predicate(Path *path, int offset, Label *otherwise);

/* lanes.c */
void write_lanes(Path *path);
/* Steps through the lanes, as many at a time as a host register holds. `path->lanes` starts as 0. */
bool next_chunk(Path *path);

/* operands.c */
void load_operand(Path *path, const Operand *operand, int lane, Place result);
void broadcast(Place result, Place source, int size);
/* Sets MASK to ones in those elements of `size` bytes that count. Returns false, and does nothing, if all do. */
bool load_mask(Path *path, int size);
void load_predicate_mask(Path *path, int size);
void load_length_mask(Path *path, int size);

/* results.c */
void finish_result(Path *path);
void store_result(Path *path, Place source);
void fill_tail(const Operation *op, int offset, int from);

/* integers.c. Each may spoil T1 and T2. */
void shift_left(int lane, Place result, Place source, int count);
void shift_right(int lane, bool is_arithmetic, Place result, Place source, int count);
void extreme(int lane, bool has_sign, bool is_maximum, Place result, Place first, Place second);

/* guards.c. The greatest half, as a single. */
enum { HALF_TOO_LARGE = 0x477fe000 };
void require_status(Path *path, bool needs_inexact);
void begin_floats(Path *path);
void check_floats(Path *path);
void end_floats(Path *path);
/* Sets the top bit of each lane whose magnitude is strictly between two floats, given by their top 32 bits. */
void test_range(int lane, Place result, Place source, int32_t low, uint32_t high);
void compare_floats(int lane, Place result, Place first, Place second, Relation relation);
