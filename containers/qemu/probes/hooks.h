/*
 * Where QEMU and the counter let the probes in. README.md explains them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "exec/vaddr.h"

void probes_start(void);
void probes_thread_ended(void);
/* If this write announces a test under -test_lines, returns its name and sets `size` to the name's. */
const char *probes_announced_test(const char *text, size_t *size);

/* These are called with the mmap lock held. The last two surround the translation of each instruction. */
void probes_code_unmapped(vaddr start, vaddr end);
void probes_before(CPUState *cpu, const DisasContextBase *block);
void probes_after(const DisasContextBase *block);
/* A front end calls this where an indirect branch has been taken, if its description sets `returns_if_taken`. */
void probes_returning(void);
