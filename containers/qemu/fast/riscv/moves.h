/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* Loads or stores `count` whole registers, while vstart is 0. Returns false if it has changed nothing. */
bool fast_whole_registers(bool is_store, int first, int count, int log2_lane, TCGv_i64 address);
