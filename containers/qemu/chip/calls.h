/*
 * What the chip inside QEMU asks of the launcher. These calls travel as those of counter/ledger.h do.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

typedef enum {
    /* (ChipCause, alignment or 0). It explains the fault that this thread reports next. */
    CALL_CAUSE = 100,
    /* (descriptor of a folder, address of a path with room for PATH_MAX). Returns 1 if it has replaced the path. */
    CALL_MACHINE_FILE,
} ChipCall;

typedef enum {
    CAUSE_NONE,
    CAUSE_LANDING_PAD,
    CAUSE_AUTHENTICATION,
    CAUSE_STALE_CODE,
    CAUSE_CYCLE_COUNTER,
} ChipCause;

/* Linux ignores this flag of openat. It tells the launcher's filter that the path needs no second look. */
#define OPEN_AS_GIVEN 0x40000000
