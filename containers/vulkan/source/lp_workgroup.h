/* SPDX-License-Identifier: MIT */
/* Watch the workgroup that this thread runs, for barriers that not all of it reaches and for races. */
#ifndef LP_WORKGROUP_H
#define LP_WORKGROUP_H

#include <stdint.h>

#include "lp_site.h"

enum lp_touch { LP_READ, LP_WRITE, LP_ATOMIC };

/* The lanes of one subgroup, a bit for each. */
typedef unsigned __int128 lp_mask;

void lp_workgroup_begin(void *shared, unsigned shared_size, unsigned invocations);

/* A subgroup is about to use memory or a fence. One that follows another starts a turn. */
void lp_workgroup_enter(unsigned subgroup);

/* `changes` says whether the bytes now differ from what they were. */
void lp_workgroup_touch(struct lp_site *site, enum lp_touch how, const void *address, unsigned bytes, bool changes);

/* Compiled shaders call these. A round ends when each subgroup waits at a barrier or has ended. */
void lp_workgroup_fence(unsigned subgroup);
void lp_workgroup_arrive(struct lp_site *site, lp_mask active);
void lp_workgroup_end_round(void);

#endif
