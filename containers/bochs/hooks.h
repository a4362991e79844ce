// The points at which Bochs calls host/. Every file of Bochs includes this one, so an edit recompiles them all.
#ifndef PROOFMATRIX_HOOKS_H
#define PROOFMATRIX_HOOKS_H

// A row for each opcode, and a column for each value of the instruction's vector length field.
enum { VECTOR_LENGTHS = 8 };
typedef Bit64u TallyRow[VECTOR_LENGTHS];
extern TallyRow counted[];
extern bool is_command_running;
// 1 while the command runs in user mode, and otherwise 0.
extern Bit16u count_step;

class bxInstruction_c;
void before_overwriting(bxInstruction_c *instruction);
void on_reset();
void on_port_write(unsigned port, unsigned value);
void on_address_space_switch();
void on_exception(unsigned vector);
void on_system_call();
void on_system_call_return();
Bit32u chip_signature();

// An instruction that faults never gets here. Each has a small counter of its own, which carries into the tally:
// finding the opcode's row each time would slow scalar code by a fifth.
#define TALLY_OF(i) counted[(i)->getIaOpcode()][(i)->getVL() % VECTOR_LENGTHS]
#undef BX_INSTR_AFTER_EXECUTION
#define BX_INSTR_AFTER_EXECUTION(cpu_id, i) \
  if (__builtin_expect(__builtin_add_overflow((i)->retired, count_step, &(i)->retired), 0)) TALLY_OF(i) += 1 << 16

#undef BX_INSTR_RESET
#define BX_INSTR_RESET(cpu_id, type) on_reset()

#undef BX_INSTR_OUTP
#define BX_INSTR_OUTP(port, length, value) on_port_write(port, value)

#undef BX_INSTR_TLB_CNTRL
#define BX_INSTR_TLB_CNTRL(cpu_id, what, new_cr3) \
  do { if ((what) == BX_INSTR_MOV_CR3) on_address_space_switch(); } while (0)

#undef BX_INSTR_EXCEPTION
#define BX_INSTR_EXCEPTION(cpu_id, vector, error_code) on_exception(vector)

#undef BX_INSTR_FAR_BRANCH
#define BX_INSTR_FAR_BRANCH(cpu_id, what, old_cs, old_ip, new_cs, new_ip) \
  do { \
    if ((what) == BX_INSTR_IS_SYSCALL) on_system_call(); \
    if ((what) == BX_INSTR_IS_SYSRET) on_system_call_return(); \
  } while (0)

#endif
