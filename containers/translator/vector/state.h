// What the fast paths keep for each thread.
#pragma once

#include "common/base.h"

struct VectorState {
    // The program's own values of the host registers that inline code has borrowed.
    alignas(64) u8 vectors[16][32];
    u64 generals[16], flags;
    u32 mxcsr;

    u32 next_mxcsr;
    // Calls of handlers since the last one that was timed.
    u32 untimed_calls;
    // A byte is 0xff where a native VEX write has zeroed the upper half of that zmm, and `cpu.vmm` does not show it
    // yet.
    alignas(16) u8 stale[16];
    // Room for a mask that inline code has made, and for elements that it moves one or a few at a time.
    u64 packed_mask;
    alignas(64) u8 staged[2][64];
};
