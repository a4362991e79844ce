/*
 * What the inline signatures share with the code that names their faults.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#define ARM_SIGNATURE_MASK 0x007f000000000000ull

void arm_authentication_failed(CPUARMState *env, uint64_t pointer, uint64_t key);
