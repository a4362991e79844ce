// Runs instructions on handlers: Bochs's, the fast ones of vector/, and the engine's own.
#pragma once

#include "engine/cache.h"

// Each handler calls the next instruction's, so a run ends with this one.
void end_of_run(bxInstruction_c *);
bool may_write_flags(const Instruction &one);
void emulate(Thread *t, Exit *exit);
void take_flags_from_handlers(Thread *t);
// Returns the address, or raises the fault of one that is not a multiple of `size`.
u64 aligned(u64 address, u64 size);

// Assigns the handler of an instruction that tells what the chip is, which the host must never answer.
bool assign_chip_handler(Instruction &one);
// Assigns the handler of an instruction that the host lacks and whose handler in Bochs needs a whole machine.
bool assign_stand_in(Instruction &one);
