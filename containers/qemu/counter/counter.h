/*
 * Where QEMU tells the counter what happens. patches/01-counter.patch makes the calls.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "exec/vaddr.h"

void counter_start(CPUState *cpu);
void counter_before_fork(void);
void counter_forked(CPUState *cpu);
void counter_thread_started(CPUState *cpu);
void counter_thread_ended(CPUState *cpu);

/* These are called with the mmap lock held, which QEMU also holds while it translates. */
void counter_mapped(vaddr start, vaddr size, bool is_code, int descriptor, uint64_t offset);
void counter_unmapped(vaddr start, vaddr size);
void counter_begin_block(vaddr pc);
void counter_add_to_block(int change);
void counter_end_block(CPUState *cpu, vaddr pc, const void *code, size_t size);

void counter_restarting(CPUState *cpu);
void counter_fault(CPUState *cpu, int signal, vaddr address);
void counter_writing(int descriptor, const char *text, size_t size);
void counter_exiting(CPUState *cpu, int status);
