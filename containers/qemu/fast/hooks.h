/*
 * What the patches to QEMU's common code call. README.md explains the fast paths.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "tcg/tcg.h"

/* What the fast paths add to the stack frame of translated code. */
enum { FAST_STACK_SIZE = 1536 };

/* Whether branches take their fast paths, and whether vectors and floats do, which needs AVX2, FMA and F16C. */
extern bool fast_branches, fast_vectors;

void fast_start(TCGContext *s);
void fast_begin_block(void);

/* Returns true if it has put an operation into the block in place of this call of a helper. */
bool fast_replace_call(void *function, TCGHelperInfo *info, TCGTemp *result, TCGTemp **arguments);

/* As tcg_gen_lookup_and_goto_ptr(), for a front end that knows the next block's flags. */
void fast_jump(TCGv_i64 pc, uint32_t flags, uint64_t cs_base);

/* Writes an operation's hot path, once TCG has chosen its registers. */
void fast_write(TCGContext *s, bool has_result, const TCGArg *arguments);
/* Returns false if the buffer is full. */
bool fast_write_cold_paths(TCGContext *s);

/* For an address in a cold path that can fault, returns where its hot path ends. Otherwise returns 0. */
uintptr_t fast_hot_address(uintptr_t address, const void *block_end);
