// A native VEX instruction zeroes the bits of its destination above 255, which the host does not have. Storing those
// zeros each time would slow AVX2 code, so it only marks the register as stale, and the next reader zeroes them.
#pragma once

#include "engine/instruction.h"

namespace vector {

// A bit for each register. It is 0 on a chip without AVX-512.
u16 upper_halves_zeroed_by(const Instruction &native);
void emit_marks(u16 registers);

// These zero stale halves and clear their marks: all that are marked, or one that is known to be. They are given
// borrowed registers to work in. With no general register, the check changes the flags.
void emit_check_of_marks(int vector, int general);
void emit_zeroing_of_marked(int number, int vector);

}  // namespace vector
