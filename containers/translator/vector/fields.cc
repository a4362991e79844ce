#include "vector/fields.h"

namespace vector {
namespace {

// Room for the instruction's own code, and for the offsets that it adds to an address.
constexpr long REACH = 0x7f000000;

int bits(u8 byte, int lowest, int count = 1) { return byte >> lowest & ((1 << count) - 1); }

bool has_operand(const Instruction &one, int origin)
{
    for (u8 operand : BxOpcodesTable[one.id()].src)
        if (BX_DISASM_SRC_ORIGIN(operand) == origin)
            return true;
    return false;
}

// Bochs has already scaled a short EVEX displacement.
Place address_of(const Instruction &one)
{
    const bxInstruction_c &bx = one.bx;
    if (one.is_rip_relative())
        return {.kind = one.rip_target() < REACH ? Place::MEMORY : Place::RELATIVE, .offset = (long)one.rip_target()};
    bool has_index = has_operand(one, BX_SRC_VSIB) || (bx.sibIndex() != rsp && bx.sibIndex() <= r15);
    return {.kind = Place::MEMORY,
            .base = bx.sibBase() <= r15 ? (int)bx.sibBase() : NONE,
            .index = has_index ? (int)bx.sibIndex() : NONE,
            .scale = (int)bx.sibScale(),
            .offset = bx.displ32s()};
}

}  // namespace

// The rows of these instructions do not use `op`.
void Fields::read_legacy_prefixes(const Instruction &one)
{
    u8 modrm = *one.modrm();
    is_legacy = true;
    op = {};
    reg = vvvv = bits(modrm, 3, 3) | bits(one.rex(), 2) << 3;
    rm = bits(modrm, 0, 3) | bits(one.rex(), 0) << 3;
    length = XMM;
}

void Fields::read_vex_prefix(const Instruction &one)
{
    // The short VEX prefix has the long one's last byte, with R in place of W.
    const u8 *prefix = one.opcode;
    bool is_short = prefix[0] == Instruction::VEX_2_BYTES;
    u8 first = is_short ? (prefix[1] & 0x80) | 0x60 | M0F : prefix[1], second = is_short ? prefix[1] & 0x7f : prefix[2];
    const u8 *opcode = prefix + (is_short ? 2 : one.is_evex() ? 4 : 3);
    u8 modrm = opcode[1];

    op = {Map(bits(first, 0, 3)), Prefix(bits(second, 0, 2)), *opcode, (bool)bits(second, 7)};
    reg = bits(modrm, 3, 3) | bits(~first, 7) << 3;
    vvvv = bits(~second, 3, 4);
    rm = bits(modrm, 0, 3) | bits(~first, 5) << 3;
    length = XMM << bits(second, 2);
    bool is_direct = bits(modrm, 6, 2) == 3;

    if (one.is_evex()) {
        u8 third = prefix[3];
        reg |= bits(~first, 4) << 4;
        vvvv |= bits(~third, 3) << 4;
        rm |= bits(~first, 6) << 4;
        mask = bits(third, 0, 3);
        is_zeroing = bits(third, 7);
        broadcasts = bits(third, 4) && !is_direct;
        rounding = bits(third, 4) && is_direct ? bits(third, 5, 2) : NONE;
        length = rounding == NONE ? XMM << bits(third, 5, 2) : ZMM;
    }
}

Fields::Fields(const Instruction &one) : are_flags_dead(one.are_flags_dead)
{
    if (one.is_vex() || one.is_evex())
        read_vex_prefix(one);
    else
        read_legacy_prefixes(one);
    if (has_operand(one, BX_SRC_IMM))
        immediate = one.end[-1];
    int destination = BX_DISASM_SRC_ORIGIN(BxOpcodesTable[one.id()].src[0]);
    writes_rm = destination == BX_SRC_RM || destination == BX_SRC_VECTOR_RM;
    if (bits(*one.modrm(), 6, 2) != 3) {
        rm = NONE;
        address = address_of(one);
        is_far = address.kind == Place::RELATIVE && __builtin_labs(address.offset - (long)hot.at) > REACH;
    }
}

u16 Fields::named_generals() const
{
    u16 named = 0;
    for (int number : {reg, rm, address.base, address.index})
        named |= number == NONE ? 0 : 1 << number % 16;
    return named;
}

bool has_plain_operands(const Instruction &one)
{
    const bxInstruction_c &bx = one.bx;
    return bx.modC0() || (bx.as64L() && bx.seg() < BX_SEG_REG_FS && bx.displ32s() < REACH);
}

}  // namespace vector
