/*
 * All that the probes know of an architecture. Each has a header and a source file in guests/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "qemu.h"
#include "mutant.h"

/* A field of the guest's state. Its size is 0 where there is none. */
typedef struct {
    int offset, size;
} Register;

#define REGISTER(field) ((Register){ offsetof(CPUArchState, field), sizeof_field(CPUArchState, field) })

/* A callee-saved register, or the part of one that is. */
typedef struct {
    const char *name;
    int offset, size;
} SavedRegister;

#define SAVED(name, field) { name, offsetof(CPUArchState, field), sizeof_field(CPUArchState, field) }

/* Some bits of guest_modes(), and their word in containers/README.md. */
typedef struct {
    const char *name;
    uint64_t bits;
} Mode;

typedef enum { FLOW_NEXT, FLOW_BRANCH, FLOW_JUMP, FLOW_CALL, FLOW_RETURN } Flow;

typedef enum {
    NO_ACCESS,
    /* It touches `span` bytes from its address. */
    WHOLE,
    /* It touches those of them that guest_pieces() gives. */
    MASKED,
    /* Each of its pieces has an address of its own. */
    SCATTERED,
} Shape;

/* A vector load or store. Its address is base + (index << shift) + displacement. */
typedef struct {
    Shape shape;
    bool is_store;
    /* A first-faulting load may run past the end of anything. */
    bool never_faults;
    /* It counts as a store to the stack if its address turns out to lie there. */
    bool may_be_spill;
    Register base, index;
    bool is_index_signed;
    int shift;
    int64_t displacement;
    int span;
    /* A scattered access may have a stride. While that is at most SHORT_STRIDE, its pieces lie within its span. */
    Register stride;
    /* The bytes of a lane in memory and in a register, and any number that guest_pieces() needs. */
    int lane, element, form;
} Access;

typedef struct {
    vaddr pc;
    uint64_t word;
    int size;
    /* The target is (pointer + target) & ~ignored_bits. A direct branch has no pointer. */
    Flow flow;
    Register pointer;
    vaddr target, ignored_bits;
    /* It is a return that has a condition or restores registers, so its front end calls probes_returning(). */
    bool returns_if_taken;
    bool may_set_modes;
    /* The vector register that it writes, if that can be callee-saved. TCG shows all other writes. */
    Register vector_result;
    /* The constant of an AND or a test that is not about the stack pointer, or 0. */
    int64_t and_mask;
    /* OUTLET_GENERAL, OUTLET_BRANCH or 0. */
    unsigned outlet;
    Access access;
} Instruction;

enum { MOST_PIECES = 1024, SHORT_STRIDE = 16 };

typedef struct {
    vaddr start;
    uint64_t size;
} Piece;

typedef struct {
    int count;
    Piece each[MOST_PIECES];
} Pieces;

void add_piece(Pieces *pieces, vaddr start, uint64_t size);
/* Returns false unless the guest may read those bytes. */
bool read_guest(vaddr address, void *bytes, size_t size);
/* guest_sabotage() calls the first to spoil some bytes, or the second when it has inverted a decision. */
void spoil_register(const Instruction *one, void *bytes, size_t size);
void note_sabotage(void);

/*
 * The header defines SAVED_REGISTERS, MODES, STACK_POINTER, LINK_REGISTER, RESULT_REGISTER, LONGEST_INSTRUCTION,
 * guest_argument() and guest_modes(). Every call reads them, so they must be known while compiling.
 */
#if defined(TARGET_AARCH64)
#include "guests/aarch64.h"
#elif defined(TARGET_RISCV64)
#include "guests/riscv64.h"
#elif defined(TARGET_PPC64)
#include "guests/ppc64le.h"
#elif defined(TARGET_S390X)
#include "guests/s390x.h"
#elif defined(TARGET_ARM)
#include "guests/arm.h"
#elif defined(TARGET_LOONGARCH64)
#include "guests/loongarch64.h"
#endif

/* The mode in which the launcher is to decode an instruction that has run. */
#ifndef MODE_AT
#define MODE_AT(env, pc) counter_mode(env)
#endif

/* Fills in an instruction that is zeroed but for its pc. Vector lengths are those that `env` has now. */
void guest_decode(CPUArchState *env, const uint8_t *code, Instruction *one);
/* Adds the bytes that an access which is not WHOLE is about to touch. */
void guest_pieces(CPUArchState *env, const Instruction *one, vaddr address, Pieces *pieces);
/* If a stub of the PLT lies at `pc`, returns where it leads now. Otherwise returns `pc`. */
vaddr guest_through_stub(CPUArchState *env, vaddr pc);
/* Spoils the result of an outlet that has just run, or the floats and vectors that a return is about to hand back. */
void guest_sabotage(CPUArchState *env, const Instruction *one);
