/*
 * Tell the inline jump cache which flags the target of an indirect branch has.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "exec/page-protection.h"
#include "user/page-protection.h"
#include "arm.h"

static int next_btype;

bool fast_is_guarded_page(vaddr pc)
{
    return page_get_flags(pc) & PAGE_BTI;
}

void fast_set_btype(int btype)
{
    next_btype = btype;
}

/* Of the flags, a branch changes only BTYPE. */
void fast_arm_jump(DisasContext *s, TCGv_i64 pc)
{
    CPUARMTBFlags flags = arm_tbflags_from_tb(s->base.tb);

    DP_TBFLAG_A64(flags, BTYPE, s->btype < 0 ? next_btype : 0);
    fast_jump(pc, flags.flags, flags.flags2);
}
