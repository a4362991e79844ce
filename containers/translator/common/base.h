// Bochs's declarations, and the short integer names that every part uses. The Makefile precompiles this header.
#ifndef TRANSLATOR_BASE_H
#define TRANSLATOR_BASE_H

#include "reference/thread-cpu.h"

#define NEED_CPU_REG_SHORTCUTS 1
#include "bochs.h"
#include "cpu/cpu.h"
#include "cpu/avx/amx.h"
#include "cpu/decoder/ia_opcodes.h"
#include "cpu/decoder/fetchdecode.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

#undef u16
#undef u32
#undef u64
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;

constexpr u64 PAGE = 4096;
constexpr u64 LONGEST_INSTRUCTION = 15;

constexpr u64 round_down(u64 value, u64 unit) { return value & -unit; }
constexpr u64 round_up(u64 value, u64 unit) { return round_down(value + unit - 1, unit); }

int fetchDecode64(const Bit8u *bytes, bxInstruction_c *instruction, unsigned size);
extern bxIAOpcodeTable BxOpcodesTable[];

#endif
