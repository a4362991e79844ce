// What the fast paths keep for each thread and for each block.
#pragma once

#include "common/base.h"

constexpr int TEMPS = 4;

struct VectorState {
    alignas(16) u8 stale[16];  // 0xff where a native VEX write has zeroed the upper half of that zmm.
    alignas(32) u8 borrowed[TEMPS][32];
};

