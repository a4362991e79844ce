#include "vector/code/encoder.h"

#include "vector/code/host.h"

namespace vector {

Emitter *out = &hot;
int default_width = YMM;

namespace {

constexpr u8 GS_PREFIX = 0x65, WORD_PREFIX = 0x66, REX = 0x40, ESCAPE = 0x0f;
constexpr u8 MOVE_IMMEDIATE = 0xb8, BRANCH = 0x80, SHORT_JUMP = 0xeb, JRCXZ = 0xe3;
constexpr u8 LAHF = 0x9f, SAHF = 0x9e, ADD_TO_AL = 0x04;
constexpr GeneralOp SET_IF_OVERFLOW = {M0F, 0x90, 1}, EXCHANGE = {ONE_BYTE, 0x87, 8};
constexpr GeneralOp TEST_BYTE_IMMEDIATE = {ONE_BYTE, 0xf6, 1};
constexpr GeneralOp STORE_BYTE_IMMEDIATE = {ONE_BYTE, 0xc6, 1}, STORE_IMMEDIATE = {ONE_BYTE, 0xc7, 8};

enum Mod : u8 { NO_DISPLACEMENT, SHORT_DISPLACEMENT, LONG_DISPLACEMENT, DIRECT };
constexpr int HAS_SIB = 4, NO_INDEX = 4, NO_BASE = 5;

// ModRM and SIB have the same layout.
u8 fields(int top, int middle, int bottom) { return top << 6 | (middle & 7) << 3 | (bottom & 7); }

// R, X and B, the fourth bit of each register number.
int extension_bits(int reg, const Place &rm) { return (reg >= 8) << 2 | (rm.index >= 8) << 1 | (rm.base >= 8); }

void encode_address(int reg, const Place &rm, int bytes_after)
{
    if (rm.kind == Place::REGISTER)
        return out->bytes(fields(DIRECT, reg, rm.base));
    if (rm.kind == Place::RELATIVE) {
        out->bytes(fields(NO_DISPLACEMENT, reg, NO_BASE));
        return out->relative((const u8 *)rm.offset - bytes_after);
    }
    bool has_base = rm.base != NONE, is_short = has_base && rm.offset == (signed char)rm.offset;
    out->bytes(fields(is_short ? SHORT_DISPLACEMENT : has_base ? LONG_DISPLACEMENT : NO_DISPLACEMENT, reg, HAS_SIB));
    out->bytes(fields(rm.scale, rm.index == NONE ? NO_INDEX : rm.index, has_base ? rm.base : NO_BASE));
    if (is_short)
        out->bytes(rm.offset);
    else
        out->dword(rm.offset);
}

// Returns the end of the jump, for `land`.
u8 *start_short_jump(u8 opcode)
{
    out->bytes(opcode, 0);
    return out->at;
}

void land(u8 *jump_end) { jump_end[-1] = out->at - jump_end; }

Place spilled_rax() { return Place::in_thread(AT(vec.generals[rax])); }

}  // namespace

void encode(Op op, int reg, int vvvv, Place rm, int immediate)
{
    if (rm.kind == Place::THREAD)
        out->bytes(GS_PREFIX);
    int inverted = ~extension_bits(reg, rm) & 7, unused_is_zero = vvvv == NONE ? 0 : vvvv;
    bool is_wide = (op.width ?: default_width) == YMM;
    u8 last = (~unused_is_zero & 15) << 3 | is_wide << 2 | op.prefix;
    if (op.map == M0F && !op.w && (inverted & 3) == 3)
        out->bytes(Instruction::VEX_2_BYTES, inverted >> 2 << 7 | last);
    else
        out->bytes(Instruction::VEX_3_BYTES, inverted << 5 | op.map, op.w << 7 | last);
    out->bytes(op.opcode);
    encode_address(reg, rm, immediate != NONE);
    if (immediate != NONE)
        out->bytes(immediate);
}

void encode(GeneralOp op, int reg, Place rm)
{
    if (rm.kind == Place::THREAD)
        out->bytes(GS_PREFIX);
    if (op.size == 2)
        out->bytes(WORD_PREFIX);
    out->bytes(REX | (op.size == 8) << 3 | extension_bits(reg, rm));
    if (op.map == M0F)
        out->bytes(ESCAPE);
    out->bytes(op.opcode);
    encode_address(reg, rm, 0);
}

void load_constant(int reg, u64 value)
{
    out->bytes(REX | 1 << 3 | (reg >= 8), MOVE_IMMEDIATE | (reg & 7));
    out->qword(value);
}

void store_constant(Place to, int value, int size)
{
    encode(size == 1 ? STORE_BYTE_IMMEDIATE : STORE_IMMEDIATE, 0, to);
    if (size == 1)
        out->bytes(value);
    else
        out->dword(value);
}

void branch(Condition condition, const u8 *target)
{
    out->bytes(ESCAPE, BRANCH | condition);
    out->relative(target);
}

u8 *branch_ahead(Condition condition)
{
    branch(condition, out->at);
    return out->at;
}

void end_branch(u8 *branch_end) { *(int *)(branch_end - sizeof(int)) = out->at - branch_end; }

void test_bits(int reg, u8 bits)
{
    encode(TEST_BYTE_IMMEDIATE, 0, Place::of_register(reg));
    out->bytes(bits);
}

// JRCXZ is the only branch that needs no flags, so the register changes places with RCX around it.
void jump_if(Condition condition, int reg, const u8 *target)
{
    auto exchange = [&] { encode(EXCHANGE, rcx, Place::of_register(reg)); };
    exchange();
    u8 *staying = start_short_jump(JRCXZ);
    if (condition == IF_ZERO) {
        u8 *leaving = std::exchange(staying, start_short_jump(SHORT_JUMP));
        land(leaving);
    }
    exchange();
    out->jump(target);
    land(staying);
    exchange();
}

void zero_upper_lanes_if_rcx_is_zero()
{
    constexpr u8 NO_OPERANDS = 0xf8, VZEROUPPER = 0x77;
    u8 *zeroing = start_short_jump(JRCXZ), *skipping = start_short_jump(SHORT_JUMP);
    land(zeroing);
    out->bytes(Instruction::VEX_2_BYTES, NO_OPERANDS, VZEROUPPER);
    land(skipping);
}

void save_flags()
{
    encode(STORE_GENERAL[8], rax, spilled_rax());
    out->bytes(LAHF);
    encode(SET_IF_OVERFLOW, 0, Place::of_register(rax));
    encode(STORE_GENERAL[8], rax, Place::in_thread(AT(vec.flags)));
    encode(LOAD_GENERAL[8], rax, spilled_rax());
}

void restore_flags()
{
    encode(STORE_GENERAL[8], rax, spilled_rax());
    encode(LOAD_GENERAL[8], rax, Place::in_thread(AT(vec.flags)));
    out->bytes(ADD_TO_AL, 127);  // This overflows just if AL is 1.
    out->bytes(SAHF);
    encode(LOAD_GENERAL[8], rax, spilled_rax());
}

}  // namespace vector
