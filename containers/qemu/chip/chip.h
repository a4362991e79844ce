/*
 * Where QEMU lets the chip be as strict as a real one. The patches from 20 on make the calls.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "exec/vaddr.h"
#include "calls.h"

typedef struct {
    /* 0 for the host's. */
    int page_size;
    bool is_alignment_strict;
    /* Whether instruction fetch misses a store until the program has flushed it. */
    bool needs_code_flush;
    /* Whether to print /proc/cpuinfo in place of running a program. */
    bool only_describes;
} ChipOptions;

extern ChipOptions chip_options;

long chip_call(ChipCall request, long a, long b);
void chip_describe(CPUState *cpu);

/* The instruction cache, in stale-code.c.inc. The first three are called with the mmap lock held. */
void code_translated(vaddr pc, size_t size, void *first_op);
void code_unmapped(vaddr start, vaddr last);
void code_protected(vaddr start, vaddr last);
void code_mapped(vaddr start, vaddr size, int protection, int flags);
void code_flushed(vaddr start, vaddr last);
void code_all_flushed(void);
void code_hide_vdso_flush(void *image, size_t size);
