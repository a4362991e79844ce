// Keeps each thread's copy of the modes that a function must restore.
#include "engine/checks/parts.h"
#include "engine/xsave.h"

namespace checks {
namespace {

constexpr vector::GeneralOp STORE_X87_CONTROL = {vector::ONE_BYTE, 0xd9, 4};
constexpr int STORE_X87_CONTROL_EXTENSION = 7, FIRST_HIGH_REGISTER = 16;

// Notes the instruction as the last to change a mode. Returns a number that other instructions hardly share.
u32 blame(const Instruction &one, u32 slot)
{
    u32 number = remember((u64)one.start);
    hot.store_dword(slot, number);
    return number / sizeof(u64);
}

void emit_copy_of_mxcsr(const Instruction &one)
{
    blame(one, AT(checks.last_mxcsr));
    encode(vector::STORE_MXCSR, vector::STORE_MXCSR.extension, vector::NONE, Place::in_thread(AT(checks.modes.mxcsr)));
}

void emit_copy_of_x87_control(const Instruction &one)
{
    blame(one, AT(checks.last_x87_control));
    encode(STORE_X87_CONTROL, STORE_X87_CONTROL_EXTENSION, Place::in_thread(AT(checks.modes.x87_control)));
}

void emit_mode(u32 slot, u8 value) { vector::store_constant(Place::in_thread(slot), value, 1); }

void emit_upper_halves(u16 value)
{
    emit_mode(AT(checks.modes.upper_halves), value);
    emit_mode(AT(checks.modes.upper_halves) + 1, value >> 8);
}

bool uses_mmx_register(const Instruction &one)
{
    return std::ranges::any_of(BxOpcodesTable[one.id()].src, [&](u8 operand) {
        int origin = BX_DISASM_SRC_ORIGIN(operand);
        return BX_DISASM_SRC_TYPE(operand) == BX_MMX_REG &&
               (origin == BX_SRC_NNN || (origin == BX_SRC_RM && one.bx.modC0()));
    });
}

bool dirties_upper_half(const Instruction &one)
{
    if (!(one.is_vex() || one.is_evex()) || one.bx.getVL() < BX_VL256 || one.bx.dst() >= FIRST_HIGH_REGISTER)
        return false;
    u8 operand = BxOpcodesTable[one.id()].src[0];
    int origin = BX_DISASM_SRC_ORIGIN(operand), type = BX_DISASM_SRC_TYPE(operand);
    if (origin == BX_SRC_VECTOR_RM)
        return one.bx.modC0() && type == BX_VMM_FULL_VECTOR && !strstr(one.mnemonic(), "extract");
    return type == BX_VMM_REG && (origin == BX_SRC_NNN || origin == BX_SRC_VVV) && !strstr(one.mnemonic(), "test");
}

void emit_copy_of_controls(const Instruction &one)
{
    switch (one.id()) {
    case BX_IA_STD:
        blame(one, AT(checks.last_direction));
        return emit_mode(AT(checks.modes.direction), true);
    case BX_IA_CLD:
        return emit_mode(AT(checks.modes.direction), false);
    case BX_IA_LDMXCSR: case BX_IA_VLDMXCSR:
        return emit_copy_of_mxcsr(one);
    case BX_IA_FXRSTOR: case BX_IA_XRSTOR:
        emit_copy_of_mxcsr(one);
        return emit_copy_of_x87_control(one);
    case BX_IA_FLDCW: case BX_IA_FLDENV: case BX_IA_FRSTOR: case BX_IA_FNINIT: case BX_IA_FNSAVE:
        return emit_copy_of_x87_control(one);
    }
}

}  // namespace

void ModeWriter::after(const Instruction &one)
{
    if (ledger->watch.checks & CHECK_STATE) {
        emit_copy_of_controls(one);
        if (one.id() == BX_IA_EMMS || one.id() == BX_IA_FEMMS) {
            emit_mode(AT(checks.modes.mmx), 0);
            has_marked_mmx = false;
        } else if (!has_marked_mmx && uses_mmx_register(one)) {
            emit_mode(AT(checks.modes.mmx), blame(one, AT(checks.last_mmx)) % UCHAR_MAX + 1);
            has_marked_mmx = true;
        }
    }
    if (ledger->watch.checks & CHECK_UPPER_HALVES) {
        if (one.id() == BX_IA_VZEROUPPER || one.id() == BX_IA_VZEROALL) {
            emit_upper_halves(0);
            has_marked_upper_halves = false;
        } else if (!has_marked_upper_halves && dirties_upper_half(one)) {
            emit_upper_halves(blame(one, AT(checks.last_upper_halves)) % USHRT_MAX + 1);
            has_marked_upper_halves = true;
        }
    }
}

void resume(Thread *t)
{
    CheckState &state = t->checks;
    if (!state.top)
        state.top = (CallFrame *)round_up((u64)state.room_for_ring, RING_BYTES);
    if (!(ledger->watch.checks & CHECK_STATE))
        return;
    // MMX marks all eight x87 registers as full.
    constexpr int TAGS = 4, ALL_FULL = 0xff;
    XsaveArea area;
    _fxsave64(&area);
    state.modes.mmx = area.x87_control[TAGS] == ALL_FULL ? std::max<u8>(state.modes.mmx, 1) : 0;
    state.modes.direction = bool(t->flags & EFlagsDFMask);
    state.modes.x87_control = *(u16 *)area.x87_control;
    state.modes.mxcsr = t->cpu.mxcsr.mxcsr;
}

}  // namespace checks
