/*
 * A rule turns a call of one of QEMU's helpers into an operation. QEMU's decoders and feature checks stay as they are.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "operation.h"

/* Sets of element sizes. */
enum { B = 1, H = 2, S = 4, D = 8, BH = 3, HS = 6, BHS = 7, SD = 12, HSD = 14, BHSD = 15 };

typedef struct Rule Rule;

typedef struct {
    const Rule *rule;
    const char *name;
    /* The size of element that the helper's name gives. */
    int size;
    /* From the descriptor, or from the argument `c`. */
    int data, bytes, most_bytes;
} Call;

struct Rule {
    /* A star stands for the suffix of each size, and {a,b} for either text. */
    const char *name;
    /*
     * A letter for each argument of the helper. An operand that is not a pointer is a scalar.
     *   d n m a  those operands          b  both d and a         f  both d and n       i  the inactive lanes' values
     *   p        the predicate           s  the float status     D  the descriptor     c  a constant
     *   x y      an address, a stride    -  anything else
     */
    const char *roles;
    const Action *action;
    int sizes;
    ElementType type;
    /* These list operands by their letters, and `a` is like `d`. In `wide`, `l` stands for the lanes alone. */
    const char *wide, *signed_ones, *unsigned_ones;
    bool rounds, saturates;
    int detail;
    /* Does what the fields cannot say. Returns false to leave the call alone. */
    bool (*adjust)(Operation *op, const Call *call);
};

typedef struct {
    /* They end with one that has no name. */
    const Rule *rules;
    const char *suffixes[4];
    /* Fills in what all these helpers share, before a rule's own `adjust`. */
    bool (*complete)(Operation *op, const Call *call);
} RuleTable;

/* Each guest defines these: tables that end with one that has no rules, and where its vectors are in its CPU object. */
extern const RuleTable rule_tables[];
extern const size_t vectors_in_cpu;

/* Gives the operands their sizes and types. */
void apply_rule(Operation *op, const Rule *rule, int size);
/* Returns false if the lanes would be too wide. */
bool choose_lane(Operation *op, const Rule *rule, int size);

/* Adjustments that any guest may use. */
bool keep_high_half(Operation *op, const Call *call);
bool multiply_fractions(Operation *op, const Call *call);
bool zero_is_m(Operation *op, const Call *call);
bool zero_is_n(Operation *op, const Call *call);

/* Makes the operation a load or a store of the vector at `offset`, whose elements have `memory_size` bytes in memory. */
void move_vector(Operation *op, bool is_store, int offset, int memory_size);
/* Makes it a load or store of the interleaved vectors that `field_offsets` names. */
void move_fields(Operation *op, bool is_store, int fields);
