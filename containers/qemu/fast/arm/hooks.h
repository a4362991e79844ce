/*
 * What the patch to QEMU's AArch64 front end calls. A function that returns false has changed nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "linux-user/fast/hooks.h"

/* Translates an instruction for which QEMU would call no helper that a rule could replace. */
bool fast_arm_instruction(DisasContext *s, uint32_t word);

/* LDR and STR of a SIMD register, and each half of LDP and STP. */
bool fast_neon_register(DisasContext *s, bool is_store, int reg, TCGv_i64 address, MemOp access);
/* LD1 to LD4 and ST1 to ST4 of whole registers. Either `repeats` or `fields` is 1. */
bool fast_neon_structures(DisasContext *s, bool is_store, int first, int repeats, int fields, bool is_quad,
                          TCGv_i64 address, MemOp access);

bool fast_is_guarded_page(vaddr pc);
/* Notes what the branch that ends this block leaves in BTYPE. */
void fast_set_btype(int btype);
void fast_arm_jump(DisasContext *s, TCGv_i64 pc);
