/*
 * How a fallback of our own reaches guest memory. QEMU's functions for that may report a fault at a lower address than its
 * translated code does.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "qemu/atomic.h"
#include "accel/tcg/helper-retaddr.h"
#include "qemu/bswap.h"

/* Moves an element of up to 8 bytes, in one access. The fast paths run only where guest addresses are the host's. */
static inline void move_element(bool is_store, void *element, uint64_t address, int size, uintptr_t return_address)
{
    void *memory = (void *)address;

    set_helper_retaddr(return_address);
    stn_le_p(is_store ? memory : element, size, ldn_le_p(is_store ? element : memory, size));
    clear_helper_retaddr();
}
