/*
 * The instructions of later chips that QEMU would run on earlier ones, mostly as whatever its old tables take them for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
static const struct {
    uint64_t version;
    uint32_t mask, value;
} later_instructions[] = {
    { PPC2_ISA300, 0xfc0007ff, 0x100001c5 }, /* VRLDNM */
    { PPC2_ISA300, 0xfc00073f, 0x1000030d }, /* VINSERT */
    { PPC2_ISA300, 0xfc0005ff, 0x10000581 }, /* The conversions of BCD, and BCDSETSGN */
    { PPC2_ISA300, 0xec0007fe, 0xec000546 }, /* DTSTSFI and DTSTSFIQ */
    { PPC2_ISA300, 0xfc0007fe, 0xf00002d0 }, /* XXSPLTIB */
    { PPC2_ISA300, 0xfc0006b8, 0xf00006a8 }, /* XVTSTDC */
    { PPC2_ISA310, 0xfc00043f, 0x1000000b }, /* VDIV */
    { PPC2_ISA310, 0xfc00043f, 0x1000000f }, /* VINS */
    { PPC2_ISA310, 0xfc0003ff, 0x1000000d }, /* VSTRI */
    { PPC2_ISA310, 0xfc0007bf, 0x1000018d }, /* VCLRLB and VCLRRB */
    { PPC2_ISA310, 0xfc0003ff, 0x100001c7 }, /* VCMPEQUQ */
    { PPC2_ISA310, 0xfc0002ff, 0x10000287 }, /* VCMPGTUQ and VCMPGTSQ */
    { PPC2_ISA310, 0xfc00073f, 0x1000050d }, /* VCFUGED, VPEXTD and VPDEPD */
    { PPC2_ISA310, 0xfc0007ff, 0x10000642 }, /* VCNTMB, and the other instructions on masks */
    { PPC2_ISA310, 0xfc0007fe, 0xfc0007c4 }, /* DCFFIXQQ and DCTFIXQQ */
};

static bool is_of_a_later_chip(DisasContext *ctx, uint32_t insn)
{
    for (int i = 0; i < ARRAY_SIZE(later_instructions); i++) {
        if ((insn & later_instructions[i].mask) == later_instructions[i].value) {
            return !(ctx->insns_flags2 & later_instructions[i].version);
        }
    }
    return false;
}
