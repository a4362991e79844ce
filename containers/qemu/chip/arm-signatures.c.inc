/*
 * Pointer authentication with a signature that is cheap enough to compute inline. This is part of translate-a64.c.
 *
 * The signature fills the seven bits that Linux leaves for it. It is never 0, so a pointer that was not signed always
 * fails, and the keys are constants, so a wrong key always does. It resists no attacker.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "arm-faults.h"

enum { SIGNATURE_AT = 48, SIGNATURE_BITS = 7, KEY_IA = 0, KEY_IB, KEY_DA, KEY_DB };

/*
 * Sixteen times this is the golden ratio's fraction, whose multiples stay as far from a whole number as any can.
 * So a stack pointer that is wrong by less than 1,424 bytes always changes the signature.
 */
#define SIGNATURE_FACTOR 0x69e3779b97f4a7c1ull

/* Signing and authenticating are the same step, as they are on every chip since Armv8.6. */
static void gen_toggle_signature(TCGv_i64 result, TCGv_i64 pointer, TCGv_i64 modifier, uint64_t key)
{
    TCGv_i64 hash = tcg_temp_new_i64();

    tcg_gen_andi_i64(hash, pointer, ~ARM_SIGNATURE_MASK);
    tcg_gen_add_i64(hash, hash, modifier);
    tcg_gen_muli_i64(hash, hash, SIGNATURE_FACTOR);
    tcg_gen_addi_i64(hash, hash, key << 62);
    /* Scale the top bits to the range from 1 to 127. */
    tcg_gen_shri_i64(hash, hash, 32);
    tcg_gen_muli_i64(hash, hash, (1 << SIGNATURE_BITS) - 1);
    tcg_gen_shri_i64(hash, hash, 32);
    tcg_gen_addi_i64(hash, hash, 1);
    tcg_gen_shli_i64(hash, hash, SIGNATURE_AT);
    tcg_gen_xor_i64(result, pointer, hash);
}

static void gen_authenticate(TCGv_i64 result, TCGv_i64 pointer, TCGv_i64 modifier, int key)
{
    static TCGHelperInfo failure = {
        .name = "arm_authentication_failed",
        .typemask = dh_typemask(ptr, 1) | dh_typemask(i64, 2) | dh_typemask(i64, 3),
    };
    TCGv_i64 stripped = tcg_temp_new_i64();
    TCGLabel *is_valid = gen_new_label();

    gen_toggle_signature(stripped, pointer, modifier, key);
    tcg_gen_brcondi_i64(TCG_COND_TSTEQ, stripped, ARM_SIGNATURE_MASK, is_valid);
    tcg_gen_call3(arm_authentication_failed, &failure, NULL, tcgv_ptr_temp(tcg_env), tcgv_i64_temp(stripped),
                  tcgv_i64_temp(tcg_constant_i64(key)));
    gen_set_label(is_valid);
    tcg_gen_mov_i64(result, stripped);
}

#define WITH_KEY(name, step, key) \
    static void name(TCGv_i64 result, TCGv_env env, TCGv_i64 pointer, TCGv_i64 modifier) \
    { \
        step(result, pointer, modifier, key); \
    }

WITH_KEY(gen_pacia, gen_toggle_signature, KEY_IA)
WITH_KEY(gen_pacib, gen_toggle_signature, KEY_IB)
WITH_KEY(gen_pacda, gen_toggle_signature, KEY_DA)
WITH_KEY(gen_pacdb, gen_toggle_signature, KEY_DB)
WITH_KEY(gen_autia, gen_authenticate, KEY_IA)
WITH_KEY(gen_autib, gen_authenticate, KEY_IB)
WITH_KEY(gen_autda, gen_authenticate, KEY_DA)
WITH_KEY(gen_autdb, gen_authenticate, KEY_DB)

/* The decoder goes on naming QEMU's helpers. No chip here treats RETAA and its like differently. */
#define gen_helper_pacia gen_pacia
#define gen_helper_pacib gen_pacib
#define gen_helper_pacda gen_pacda
#define gen_helper_pacdb gen_pacdb
#define gen_helper_autia gen_autia
#define gen_helper_autib gen_autib
#define gen_helper_autda gen_autda
#define gen_helper_autdb gen_autdb
#define gen_helper_autia_combined gen_autia
#define gen_helper_autib_combined gen_autib
#define gen_helper_autda_combined gen_autda
#define gen_helper_autdb_combined gen_autdb
