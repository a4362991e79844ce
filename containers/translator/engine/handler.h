// What a handler of our own needs. Like Bochs's, it takes the instruction and ends with BX_NEXT_INSTR(i).
#pragma once

#include "engine/thread.h"

// Bochs's macro names a member function, and ours are not members.
#undef BX_CPU_CALL_METHOD
#define BX_CPU_CALL_METHOD(function, arguments) function arguments

// The address of an instruction's memory operand.
inline u64 address_of(bxInstruction_c *i)
{
    return BX_CPU_C::get_laddr64(i->seg(), i->as64L() ? BX_CPU_C::BxResolve64(i) : BX_CPU_C::BxResolve32(i));
}
