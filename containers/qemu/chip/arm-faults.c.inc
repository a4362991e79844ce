/*
 * Tell the launcher when a landing pad or a signature is behind a signal. This is part of aarch64/cpu_loop.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "accel/tcg/getpc.h"
#include "target/arm/internals.h"
#include "arm-faults.h"
#include "chip.h"

enum { UPPER_HALF_BIT = 55 };

/* Without FPAC a failure only spoils the pointer, and the fault comes when it is used. */
static __thread uint64_t spoilt_pointer;

void arm_authentication_failed(CPUARMState *env, uint64_t pointer, uint64_t key)
{
    if (extract64(pointer, UPPER_HALF_BIT, 1) && !(~pointer & ARM_SIGNATURE_MASK)) {
        return;
    }
    if (cpu_isar_feature(pauth_feature, env_archcpu(env)) >= PauthFeat_FPAC) {
        raise_exception_ra(env, EXCP_UDEF, syn_pacfail(key / 2, key % 2), 1, GETPC());
    }
    spoilt_pointer = extract64(pointer, 0, UPPER_HALF_BIT);
}

static void name_cause(uint32_t syndrome, vaddr address)
{
    uint32_t kind = syn_get_ec(syndrome);
    bool is_spoilt = spoilt_pointer && extract64(address, 0, UPPER_HALF_BIT) == spoilt_pointer;

    if (kind == EC_BTITRAP) {
        chip_call(CALL_CAUSE, CAUSE_LANDING_PAD, 0);
    } else if (kind == EC_PACFAIL || is_spoilt) {
        chip_call(CALL_CAUSE, CAUSE_AUTHENTICATION, 0);
    }
}
