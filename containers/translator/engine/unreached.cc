// Bochs's files of vector handlers also hold code for x87, MMX and 32-bit segments, which never runs here. These are
// the functions that only such code calls. They are spelt out so that any other missing function fails the link.
#include "cpu/softfloat3e/include/softfloat.h"
#include "engine/system.h"

#define UNREACHED { die(Text() << "an instruction handler called " << __func__ << ", which the translator lacks"); }

void BX_CPU_C::FPU_check_pending_exceptions() UNREACHED
unsigned BX_CPU_C::FPU_exception(bxInstruction_c *, unsigned, bool) UNREACHED
void BX_CPU_C::FPU_update_last_instruction(bxInstruction_c *) UNREACHED
Bit16u BX_CPU_C::x87_get_FCS() UNREACHED
Bit16u BX_CPU_C::x87_get_FDS() UNREACHED
int FPU_tagof(const floatx80 &) UNREACHED
softfloat_status_t i387cw_to_softfloat_status_word(Bit16u) UNREACHED
void BX_CPU_C::xsave_sse_state(bxInstruction_c *, bx_address) UNREACHED
void BX_CPU_C::xrstor_sse_state(bxInstruction_c *, bx_address) UNREACHED
void BX_CPU_C::write_RMW_linear_qword(Bit64u) UNREACHED
bool BX_CPU_C::read_virtual_checks(bx_segment_reg_t *, Bit32u, unsigned, bool) UNREACHED
bool BX_CPU_C::write_virtual_checks(bx_segment_reg_t *, Bit32u, unsigned, bool) UNREACHED
