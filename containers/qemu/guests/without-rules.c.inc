/*
 * What ../fast/ needs of a guest whose vector instructions all keep QEMU's own code.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "linux-user/fast/rules.h"

const RuleTable rule_tables[] = { { 0 } };
const size_t vectors_in_cpu = 0;
