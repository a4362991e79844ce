/*
 * The property `without=SET` of an Arm CPU, which lowers fields of its ID registers. This is part of target/arm/cpu.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#define LOWER(set, reg, field, value) {set, reg##_EL1_IDX, R_##reg##_##field##_SHIFT, R_##reg##_##field##_LENGTH, value}

/* modifiers.tsv says which sets go together. */
static const struct {
    const char *set;
    int index, shift, length;
    uint64_t at_most;
} fields_of_sets[] = {
    LOWER("AES", ID_AA64ISAR0, AES, 0),
    LOWER("SHA2", ID_AA64ISAR0, SHA1, 0),
    LOWER("SHA2", ID_AA64ISAR0, SHA2, 0),
    LOWER("SHA3", ID_AA64ISAR0, SHA2, 1),
    LOWER("SHA3", ID_AA64ISAR0, SHA3, 0),
    LOWER("SM4", ID_AA64ISAR0, SM3, 0),
    LOWER("SM4", ID_AA64ISAR0, SM4, 0),
    LOWER("CRC32", ID_AA64ISAR0, CRC32, 0),
    LOWER("LSE", ID_AA64ISAR0, ATOMIC, 0),
    LOWER("RDM", ID_AA64ISAR0, RDM, 0),
    LOWER("DOTPROD", ID_AA64ISAR0, DP, 0),
    LOWER("FHM", ID_AA64ISAR0, FHM, 0),
    LOWER("RCPC", ID_AA64ISAR1, LRCPC, 0),
    LOWER("JSCVT", ID_AA64ISAR1, JSCVT, 0),
    LOWER("FCMA", ID_AA64ISAR1, FCMA, 0),
    LOWER("FRINTTS", ID_AA64ISAR1, FRINTTS, 0),
    LOWER("I8MM", ID_AA64ISAR1, I8MM, 0),
    LOWER("I8MM", ID_AA64ZFR0, I8MM, 0),
    LOWER("BF16", ID_AA64ISAR1, BF16, 0),
    LOWER("BF16", ID_AA64ZFR0, BFLOAT16, 0),
    LOWER("FP16", ID_AA64PFR0, FP, 0),
    LOWER("FP16", ID_AA64PFR0, ADVSIMD, 0),
    LOWER("SVE", ID_AA64PFR0, SVE, 0),
    LOWER("SVE", ID_AA64ZFR0, I8MM, 0),
    LOWER("SVE", ID_AA64ZFR0, BFLOAT16, 0),
    LOWER("SVE2", ID_AA64ZFR0, SVEVER, 0),
    LOWER("SVE2_AES", ID_AA64ZFR0, AES, 0),
    LOWER("SVE2_BITPERM", ID_AA64ZFR0, BITPERM, 0),
    LOWER("SVE2_SHA3", ID_AA64ZFR0, SHA3, 0),
    LOWER("SVE2_SM4", ID_AA64ZFR0, SM4, 0),
    LOWER("SME", ID_AA64PFR1, SME, 0),
    {"SME", ID_AA64SMFR0_EL1_IDX, 0, 64, 0},
    LOWER("SME2", ID_AA64PFR1, SME, 1),
    LOWER("SME2", ID_AA64SMFR0, SMEVER, 0),
    LOWER("SME2", ID_AA64SMFR0, I16I32, 0),
    LOWER("SME2", ID_AA64SMFR0, BI32I32, 0),
    LOWER("SME_F64F64", ID_AA64SMFR0, F64F64, 0),
    LOWER("SME_I16I64", ID_AA64SMFR0, I16I64, 0),
    LOWER("IDIV", ID_ISAR0, DIVIDE, 0),
};

static void take_set_away(Object *object, const char *set, Error **error)
{
    bool is_known = !strcmp(set, "VFPV4");

    /* QEMU keeps this register apart from the others. */
    if (is_known) {
        ARM_CPU(object)->isar.mvfr1 &= ~R_MVFR1_SIMDFMAC_MASK;
    }
    for (size_t i = 0; i < ARRAY_SIZE(fields_of_sets); i++) {
        const typeof(*fields_of_sets) *field = &fields_of_sets[i];
        uint64_t *id = &ARM_CPU(object)->isar.idregs[field->index];
        if (!strcmp(set, field->set)) {
            uint64_t old = extract64(*id, field->shift, field->length);
            *id = deposit64(*id, field->shift, field->length, MIN(old, field->at_most));
            is_known = true;
        }
    }
    if (!is_known) {
        error_setg(error, "the set %s cannot be taken away", set);
    }
}
