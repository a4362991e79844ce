// XSAVE areas in the chip's layout, for the instructions and for signal frames.
#pragma once

#include "engine/system.h"

enum Component {
    X87_STATE = 0,
    SSE_STATE = 1,
    YMM_UPPER_HALVES = 2,
    MASK_REGISTERS = 5,
    ZMM_UPPER_HALVES = 6,
    HIGH_ZMM = 7,
    PROTECTION_KEYS = 9,
    TILE_SHAPES = 17,
    TILE_DATA = 18,
};

constexpr u64 state_bit(int component) { return 1ul << component; }

constexpr u64 XSAVE_ALIGNMENT = 64;
constexpr u32 INITIAL_MXCSR = 0x1f80, MXCSR_MASK_OF_CHIP = 0xffff;

// The part that every area has.
struct alignas(XSAVE_ALIGNMENT) XsaveArea {
    u8 x87_control[24];
    u32 mxcsr, mxcsr_mask;
    u8 x87_registers[128];
    u8 xmm[16][16];
    u8 reserved[48];
    _fpx_sw_bytes for_kernel;
    u64 present, compacted_layout, reserved_in_header[6];
};
static_assert(sizeof(XsaveArea) == 576);

u64 state_size(u64 components);
u64 states_in_use(const Thread *t);
void save_state(Thread *t, u8 *area, u64 components, bool compact);
void restore_state(Thread *t, const u8 *area, u64 components);
// Forbids every key but the first, as Linux does for a new program and for a signal handler.
void reset_protection_keys(Thread *t);
