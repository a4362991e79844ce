/*
 * Memory for a CPU object, placed so that no host access to a guest's vector register spans two cache lines.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

void *fast_allocate_cpu(size_t size);
void fast_free_cpu(void *cpu);
