/*
 * What the files of this folder share.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "exec/mmap-lock.h"
#include "exec/translator.h"
#include "tcg/tcg-op-common.h"
#include "linux-user/services.h"
#include "findings.h"
#include "generated_code.h"
#include "guest.h"

enum { SAVED_COUNT = ARRAY_SIZE(SAVED_REGISTERS) };
/* No instruction stores more bytes. */
enum { MOST_STORED = 1024 };

/* A probe that is to follow the instruction, if there is a function. Its value is from before the instruction. */
typedef struct {
    void *function;
    const void *data;
    TCGv_i64 value;
} AfterProbe;

/*
 * Translated code reads these two, so they are fields of the CPU that only system emulation uses. A return needs a look
 * if it goes to the first, or if its stack pointer is no lower than the second.
 */
#define AWAITED_RETURN icount_extra
#define AWAITED_STACK icount_budget

static inline uint64_t value_of(CPUArchState *env, Register reg)
{
    return ldn_le_p((char *)env + reg.offset, reg.size);
}

static inline bool is_on_stack(const Access *access)
{
    return access->base.size && access->base.offset == STACK_POINTER.offset;
}

/* state.c: the guest's state, while translating and while running. */
Register register_of_global(const TCGTemp *temp);
TCGv_i64 gen_value_of(Register reg);
TCGv_i64 gen_target(const Instruction *one);
TCGv_i64 gen_address(const Access *access);
void pieces_at(CPUArchState *env, const Instruction *one, vaddr address, Pieces *pieces);
/* A probe is called as function(env, data, value). Only the second kind may write the guest's registers. */
void gen_probe(void *function, const void *data, TCGv_i64 value);
void gen_writing_probe(void *function, const void *data, TCGv_i64 value);
void *reserve(size_t size);

/* files.c. All need the mmap lock. */
const FilePlan *plan_of(int32_t file);
const struct Watch *watch_of(int32_t file);
FilePlace place_at(vaddr pc);
struct GeneratedFunction generated_function(vaddr pc);
void decode_in_block(CPUArchState *env, const DisasContextBase *block, Instruction *one);
void send_finding(CPUArchState *env, vaddr culprit, Finding *finding);

/* reading.c: what the blocks that have run do. All need the mmap lock. */
void note_block(vaddr pc);
void note_instruction(const Instruction *one, const TCGOp *start, vaddr end);
bool forget_blocks(vaddr start, vaddr end);
vaddr find_overwrite(vaddr function, int saved);
bool is_harmless(vaddr function);
/* Says whether the function leads to `pc`, and gives a bit for each power of two by which it rounds or tests a value. */
bool reaches(vaddr function, vaddr pc, uint64_t *alignments);

/* calls.c */
void watch_call(CPUArchState *env, const Instruction *call, const CodeRegion *region);
void watch_return(const Instruction *ret, const CodeRegion *region);
void watch_mode_setter(const Instruction *setter);
void distrust_callees(void);
void await_return(CPUArchState *env);
vaddr current_function(CPUArchState *env);
void free_frames(void);

/* bounds.c */
extern __thread vaddr allocator_stack;
void watch_allocator(vaddr pc, const CodeRegion *region);
void leave_allocator(CPUArchState *env, vaddr target);
void watch_access(const Instruction *one);

/* outlets.c */
AfterProbe watch_outlet(const Instruction *one, FilePlace place);
unsigned outlet_of_store(CPUArchState *env, const Access *access, vaddr address);

/* mutants.c */
bool start_mutant(void);
AfterProbe plant_mutant(const Instruction *one, FilePlace place);
