/*
 * The options with which the launcher shapes a chip. This is part of linux-user/main.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "chip.h"
#include "../ledger.h"

ChipOptions chip_options;

long chip_call(ChipCall request, long a, long b)
{
    int saved = errno;
    long answer = syscall(SYS_ioctl, LEDGER_CALL, request, a, b);

    errno = saved;
    return answer;
}

static void take_page_size(const char *bytes)
{
    chip_options.page_size = atoi(bytes);
}

static void take_strict_align(const char *unused)
{
    chip_options.is_alignment_strict = true;
}

static void take_needs_flush(const char *unused)
{
    chip_options.needs_code_flush = true;
}

static void take_describe(const char *unused)
{
    chip_options.only_describes = true;
}

#define CHIP_ARGUMENTS \
    {"page-size", "", true, take_page_size, "bytes", "set the size of the program's pages"}, \
    {"strict-align", "", false, take_strict_align, "", "trap misaligned vector elements"}, \
    {"needs-flush", "", false, take_needs_flush, "", "trap code that was written and not flushed"}, \
    {"describe", "", false, take_describe, "", "print /proc/cpuinfo and exit"}
