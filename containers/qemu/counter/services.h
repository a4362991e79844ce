/*
 * What the counter offers to ../probes/.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "exec/vaddr.h"
#include "ledger.h"

typedef struct {
    vaddr start, end;
    uint64_t offset;
    int32_t file;
} CodeRegion;

/* It needs the mmap lock. All generated code is one region, in which an offset is an address. */
CodeRegion counter_region(vaddr pc);

long counter_call(int request, long a, long b);
void G_NORETURN counter_fail(const char *what);
long counter_ledger(void);
void counter_add_outlet(LedgerOutlet outlet);
int32_t counter_test(void);
/* As in LedgerBlock. */
unsigned counter_mode(CPUArchState *env);
