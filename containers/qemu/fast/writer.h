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
/* Gathers, over the chunks, whether the host's float results are the guest's. */
#define VERDICT OWN_VECTOR(8)
#define HELD OWN_VECTOR(9)

/* A guest's pages are never smaller than the host's. */
enum { HOST_PAGE = 4096 };

/* Our part of the stack frame. */
enum {
    SAVED_GENERAL = TCG_STATIC_CALL_ARGS_SIZE + TCG_STATIC_FRAME_SIZE,
    SAVED_VECTORS = SAVED_GENERAL + 16 * 8,
    SAVED_MXCSR = SAVED_VECTORS + (FIRST_OWN_VECTOR - TCG_REG_XMM0) * YMM_BYTES,
    VERDICTS = SAVED_MXCSR + YMM_BYTES,
    MOST_VERDICTS = 64,
    STAGED = VERDICTS + MOST_VERDICTS,
    MOST_STAGED = 1024,
};
QEMU_BUILD_BUG_ON(STAGED + MOST_STAGED > SAVED_GENERAL + FAST_STACK_SIZE);

/* One of an operation's two paths, the hot or the careful, as it is being written. */
typedef struct {
    const Operation *op;
    Place inputs[MOST_INPUTS], output;
    bool has_output, is_careful;
    /* Whether it applies the predicate, and the count in the guest's state. */
    bool is_masked, is_cut;
    int count;
    /* The next path, and the fallback. */
    Label *otherwise, *failed;
    /* The lanes that the host's registers hold now. */
    int first, lanes;
} Path;

/* What a path assumes. An offset is 0 where it assumes nothing. */
typedef struct {
    int length_offset, predicate_offset, predicate_stride, count, status_offset;
    uint32_t status_mask, status_bits;
} Assumptions;

typedef struct {
    Assumptions assumed;
    enum { UNSHARED, LEAVES, READS } role;
    int number;
} Verdict;

/* An operation in the block that is being translated. */
typedef struct Site {
    Operation op;
    Verdict verdict;
    /* Once it has run, d holds zeros from its first 16 bytes up to this one. */
    int zeros_end;
    Path start;
    int output_size;
    TCGRegSet live;
    Label doubtful, failed;
    uint8_t *resume;
    struct Site *next;
} Site;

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
    bool can_be_inexact, spoils_operands, has_careful_path, can_mask, changes_status, ignores_rounding;
    int least_lane;
    /* What a reduction combines lanes with. */
    const Action *step;
};

#define BY_SIZE(size, ...) (((const Opcode[4]){ __VA_ARGS__ })[__builtin_ctz(size)])

static inline uint64_t sign_bit(int size)
{
    return 1ull << (size * 8 - 1);
}

enum { ANY_ROUNDING = 7 };

/* The flags and the modes are in the first four bytes. */
static inline uint32_t bits_of(float_status status)
{
    uint32_t bits;

    memcpy(&bits, &status, sizeof(bits));
    return bits;
}

static inline bool is_signed(const Operation *op)
{
    return op->n.type == SIGNED;
}

/* A single's box is a NaN in the next lane, which the host's arithmetic passes on unchanged. */
static inline bool keeps_box(const Operation *op)
{
    return op->is_boxed && op->d.size == 4 && (op->action->check == SUM || op->action->check == PRODUCT);
}

/* writer.c. Returns NULL for one of TCG's own operations. */
Site *site_of(const TCGOp *op);

/* assumptions.c */
void forget_verdicts(void);
/* Looks for an operation with the same assumptions, before this one is added to the block. */
void share_verdict(Site *site, bool is_masked);
/* Shortens the operation's tail where an earlier one has cleared it. */
void share_zeros(Site *site);
bool assumes_full_predicate(const Operation *op);
void require_assumptions(Path *path, const Verdict *verdict);
void require_full_predicate(int offset, int stride, int count, Label *otherwise);
void require_bits(int offset, uint32_t mask, uint32_t bits, Label *otherwise);

/* lanes.c */
void write_lanes(Path *path);
/* Steps through the lanes, as many at a time as a host register holds. `path->lanes` starts as 0. */
bool next_chunk(Path *path);

/* operands.c */
void load_operand(Path *path, const Operand *operand, int lane, Place result);
/* Returns where a chunk of the operand lies, or loads it into `spare` and returns that. */
Place find_operand(Path *path, const Operand *operand, Place spare);
void broadcast(Place result, Place source, int size);
/* Sets MASK to ones in those elements of `size` bytes that count. Returns false, and does nothing, if all do. */
bool load_mask(Path *path, int size);
void load_predicate_mask(Path *path, int size);
void load_length_mask(Path *path, int size);

/* results.c */
void finish_result(Path *path);
void store_result(Path *path, Place source);
void fill_tail(const Operation *op, int offset, int from);

/* masks.c */
void store_bits(Path *path, Place source);
void store_predicate(Path *path, Place source);

/* integers.c. Each may spoil T1 and T2. */
void shift_left(int lane, Place result, Place source, int count);
void shift_right(int lane, bool is_arithmetic, Place result, Place source, int count);
void extreme(int lane, bool has_sign, bool is_maximum, Place result, Place first, Place second);

/* guards.c. The greatest half, as a single. */
enum { HALF_TOO_LARGE = 0x477fe000 };
void wanted_status(const Operation *op, bool is_careful, uint32_t *mask, uint32_t *bits);
/* Whether the checks need N, M and A after R has been computed. */
bool checks_operands(Path *path);
void begin_floats(Path *path);
void check_floats(Path *path);
void end_floats(Path *path);
/* Sets the top bit of each lane whose magnitude is strictly between two floats, given by their top 32 bits. */
void test_range(int lane, Place result, Place source, int32_t low, uint32_t high);
void compare_floats(int lane, Place result, Place first, Place second, Relation relation);
