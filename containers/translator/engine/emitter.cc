#include "engine/emitter.h"

#include <climits>

#include "chip/chip.h"

Emitter hot, cold;

namespace {

namespace prefix {
constexpr u8 DS = 0x3e, FS = 0x64, GS = 0x65, OPERAND_SIZE = 0x66, ADDRESS_SIZE = 0x67, REP = 0xf3;
constexpr u8 REX_W = 0x48, REX_R = 4, REX_X = 2, REX_B = 1;
constexpr u8 VEX_NO_X_OR_B = 0x60;
}  // namespace prefix

namespace op {
constexpr u8 ESCAPE = 0x0f, POP = 0x58, PUSH_CONSTANT = 0x68, BRANCH = 0x80, STORE = 0x89, LOAD = 0x8b, LEA = 0x8d;
constexpr u8 NOP = 0x90, LOAD_AL = 0xa0, LOAD_RAX = 0xa1, ZERO_EXTEND_WORD = 0xb7, CONSTANT = 0xb8;
constexpr u8 STORE_CONSTANT = 0xc7, LOOP = 0xe2, JRCXZ = 0xe3, JUMP = 0xe9, GROUP_5 = 0xff, LONG_NOP = 0x1f;
constexpr u8 ADD_TO_AL = 0x04, SET_IF = 0x90, SAHF = 0x9e, LAHF = 0x9f;
// The conditions of BRANCH and SET_IF.
constexpr u8 IF_OVERFLOW = 0, IF_NOT_BELOW = 3, IF_NOT_EQUAL = 5;
// The operations of group 5, which take the place of a register.
constexpr int INCREMENT = 0, JUMP_INDIRECT = 4, PUSH = 6;
}  // namespace op

enum Mode : u8 { NO_DISPLACEMENT, DISPLACEMENT_8, DISPLACEMENT_32, REGISTER };
// These register numbers have a special meaning in ModRM and SIB.
constexpr int HAS_SIB = 4, NO_INDEX = 4, NO_BASE = 5, RIP_RELATIVE = 5;
constexpr int TIMES_8 = 3;
constexpr u64 CACHE_LINE = 64, FIRST_UNREACHABLE = 1ul << 31;

constexpr u8 modrm(Mode mode, int reg, int rm) { return mode << 6 | (reg & 7) << 3 | (rm & 7); }
constexpr u8 sib(int scale, int index, int base) { return scale << 6 | (index & 7) << 3 | (base & 7); }
constexpr int reg_field(u8 modrm) { return modrm >> 3 & 7; }

constexpr u8 rex_w(int reg, int base = 0)
{
    return prefix::REX_W | (reg >= r8 ? prefix::REX_R : 0) | (base >= r8 ? prefix::REX_B : 0);
}

// Returns a register that the instruction names neither in ModRM nor in VEX, and that none uses implicitly.
int spare_register(const Instruction &one)
{
    int reg = reg_field(*one.modrm()), other = one.is_vex() ? reg_field(~one.modrm()[-2]) : rax;
    for (int spare : {rsi, rdi})
        if (spare != reg && spare != other)
            return spare;
    return rbp;
}

}  // namespace

// No other maker's chips have SSE4A.
bool is_amd_host() { return chip->host_has[BX_ISA_SSE4A]; }

void Emitter::copy(const u8 *from, const u8 *to)
{
    u8 *next = at;
    while (from < to)
        *(volatile u8 *)next++ = *from++;  // A call of memcpy would cost more than these few bytes.
    at = next;
}

void Emitter::dword(u32 value) { *(u32 *)std::exchange(at, at + sizeof value) = value; }
void Emitter::qword(u64 value) { *(u64 *)std::exchange(at, at + sizeof value) = value; }

void Emitter::absolute(int reg, u32 address)
{
    bytes(modrm(NO_DISPLACEMENT, reg, HAS_SIB), sib(0, NO_INDEX, NO_BASE));
    dword(address);
}

// The margin covers the rest of the block that is being written.
bool Emitter::reaches(u64 target) const
{
    return std::abs(long(target - (u64)at)) < long(FIRST_UNREACHABLE - (1 << 20));
}

void Emitter::spill(int reg, u32 slot)
{
    bytes(prefix::GS, rex_w(reg), op::STORE);
    absolute(reg, slot);
}

void Emitter::reload(int reg, u32 slot)
{
    bytes(prefix::GS, rex_w(reg), op::LOAD);
    absolute(reg, slot);
}

void Emitter::store_dword(u32 slot, u32 value)
{
    bytes(prefix::GS, op::STORE_CONSTANT);
    absolute(0, slot);
    dword(value);
}

void Emitter::increment(u32 slot)
{
    bytes(prefix::GS, prefix::REX_W, op::GROUP_5);
    absolute(op::INCREMENT, slot);
}

void Emitter::constant(int reg, u64 value)
{
    bytes(rex_w(0, reg), op::CONSTANT | (reg & 7));
    qword(value);
}

void Emitter::add_constant(int to, int from, int value)
{
    bool is_short = value == (signed char)value, needs_sib = (from & 7) == HAS_SIB;
    bytes(rex_w(to, from), op::LEA, modrm(is_short ? DISPLACEMENT_8 : DISPLACEMENT_32, to, from));
    if (needs_sib)
        bytes(sib(0, NO_INDEX, from));
    is_short ? bytes(value) : dword(value);
}

void Emitter::add_register(int to, int from)
{
    bytes(prefix::REX_W, op::LEA, modrm(NO_DISPLACEMENT, to, HAS_SIB), sib(0, from, to));
}

void Emitter::zero_extend_word(int to, int from) { bytes(op::ESCAPE, op::ZERO_EXTEND_WORD, modrm(REGISTER, to, from)); }

void Emitter::load_rax(u64 address)
{
    bytes(prefix::REX_W, op::LOAD_RAX);
    qword(address);
}

void Emitter::load_rax_byte(u64 address)
{
    bytes(op::CONSTANT | rax);
    dword(0);
    bytes(op::LOAD_AL);
    qword(address);
}

void Emitter::load_rax_from_operand(const Instruction &one)
{
    for (const u8 *byte = one.start; byte < one.opcode; byte++)
        if (*byte == prefix::FS || (*byte == prefix::ADDRESS_SIZE && !one.is_rip_relative()))
            bytes(*byte);
    if (one.is_rip_relative())
        return load_rax(one.rip_target());
    u8 old_modrm = *one.modrm();
    bytes(prefix::REX_W | (one.rex() & (prefix::REX_X | prefix::REX_B)), op::LOAD);
    bytes(modrm(Mode(old_modrm >> 6), rax, old_modrm));
    copy(one.modrm() + 1, one.end);
}

void Emitter::flags_to_rax() { bytes(op::LAHF, op::ESCAPE, op::SET_IF | op::IF_OVERFLOW, modrm(REGISTER, 0, rax)); }

// The addition overflows just if AL is 1.
void Emitter::flags_from_rax() { bytes(op::ADD_TO_AL, SCHAR_MAX, op::SAHF); }

void Emitter::push_constant(u32 value)
{
    bytes(op::PUSH_CONSTANT);
    dword(value);
}

void Emitter::push_from(const void *place)
{
    bytes(op::GROUP_5, modrm(NO_DISPLACEMENT, op::PUSH, RIP_RELATIVE));
    relative(place);
}

void Emitter::pop(int reg) { bytes(op::POP | reg); }

void Emitter::jump(const void *target)
{
    bytes(op::JUMP);
    relative(target);
}

void Emitter::jump_through(const void *place)
{
    bytes(op::GROUP_5);
    absolute(op::JUMP_INDIRECT, (u64)place);
}

void Emitter::jump_through_table(const void *table, int index)
{
    bytes(op::GROUP_5, modrm(NO_DISPLACEMENT, op::JUMP_INDIRECT, HAS_SIB), sib(TIMES_8, index, NO_BASE));
    dword((u64)table);
}

void Emitter::jump_unless_rcx_is_zero(const void *target)
{
    bytes(op::JRCXZ, JUMP_SIZE);
    jump(target);
}

void Emitter::loop(const u8 *target)
{
    bytes(op::LOOP, 0);
    at[-1] = target - at;
}

void Emitter::branch_if_not_equal(const void *target)
{
    bytes(op::ESCAPE, op::BRANCH | op::IF_NOT_EQUAL);
    relative(target);
}

void Emitter::branch_if_not_below(const void *target)
{
    bytes(op::ESCAPE, op::BRANCH | op::IF_NOT_BELOW);
    relative(target);
}

u8 *Emitter::start_jump_if_rcx_is_zero()
{
    bytes(op::JRCXZ, 0);
    return at;
}

void Emitter::keep_in_line(int offset, int size)
{
    u64 in_line = ((u64)at + offset) % CACHE_LINE, padding = in_line + size > CACHE_LINE ? CACHE_LINE - in_line : 0;
    // The padding often runs, so it is as few instructions as can be. Many hosts are slow with more than two prefixes.
    if (padding >= JUMP_SIZE) {
        room_for_jump();
        padding -= JUMP_SIZE;
    }
    while (padding) {
        u64 length = std::min<u64>(padding, 3);
        at = std::fill_n(at, length - 1, prefix::OPERAND_SIZE);
        bytes(op::NOP);
        padding -= length;
    }
}

void Emitter::start_patchable_jump()
{
    keep_in_line(1, sizeof(u32));
    bytes(op::JUMP);
}

void Emitter::start_patchable_branch(const Instruction &conditional_jump)
{
    const u8 *opcode = conditional_jump.opcode;
    u8 condition = (opcode[0] == op::ESCAPE ? opcode[1] : opcode[0]) & 15;
    keep_in_line(2, sizeof(u32));
    bytes(op::ESCAPE, op::BRANCH | condition);
}

// The byte before the displacement of a conditional jump is never this one.
bool Emitter::ends_with_jump() const { return at[-JUMP_SIZE] == op::JUMP; }

bool Emitter::ends_with_branch_and_jump() const
{
    return ends_with_jump() && at[-2 * JUMP_SIZE] != op::JUMP;
}

void Emitter::fold_jump_into_branch()
{
    const u8 *target = at + *(int *)(at - sizeof(int));
    at -= 2 * JUMP_SIZE;
    bytes(*at ^ 1);
    relative(target);
}

void Emitter::room_for_jump() { bytes(op::ESCAPE, op::LONG_NOP, modrm(DISPLACEMENT_8, 0, HAS_SIB), sib(0, 0, 0), 0); }

// The DS prefix means nothing, unless it meets another segment's.
bool Emitter::stretch_to_jump_size(const Instruction &one)
{
    constexpr int MOST_PREFIXES = 2;
    int missing = std::max<int>(0, JUMP_SIZE - (one.end - one.start));
    bool has_prefix = one.opcode - one.start > (one.rex() ? 1 : 0);
    if (missing > (has_prefix ? 0 : MOST_PREFIXES))
        return false;
    at = std::fill_n(at - JUMP_SIZE, missing, prefix::DS);
    return true;
}

void Emitter::overwrite_with_jump(u8 *place, const u8 *target)
{
    u64 kept = *(u64 *)place >> 8 * JUMP_SIZE << 8 * JUMP_SIZE;
    u32 displacement = target - (place + JUMP_SIZE);
    *(volatile u64 *)place = kept | u64(displacement) << 8 | op::JUMP;
}

void Emitter::remove_jump(u8 *place)
{
    u64 word = *(u64 *)place;
    Emitter{(u8 *)&word}.room_for_jump();
    *(volatile u64 *)place = word;
}

int Emitter::copy_relocated(const Instruction &one, u64 target)
{
    u8 *start = at;
    if (!one.is_rip_relative() || reaches(target)) {
        copy(one.start, one.end);
        if (one.is_rip_relative())
            *(u32 *)(start + (one.modrm() + 1 - one.start)) = target - (u64)at;
        return 0;
    }
    int base = target < FIRST_UNREACHABLE ? 0 : spare_register(one);
    if (base) {
        spill(base, AT(spilled_base));
        constant(base, target);
    }
    u8 *opcode = at + (one.opcode - one.start);
    copy(one.start, one.modrm());
    // A RIP-relative operand ignores the bits that extend the base and the index, and the new operand would not.
    if (one.rex())
        opcode[-1] &= ~(prefix::REX_X | prefix::REX_B);
    else if (*opcode == Instruction::VEX_3_BYTES)
        opcode[1] |= prefix::VEX_NO_X_OR_B;
    int reg = reg_field(*one.modrm());
    base ? bytes(modrm(DISPLACEMENT_8, reg, base), 0) : absolute(reg, target);
    copy(one.modrm() + 1 + sizeof(u32), one.end);
    if (base)
        reload(base, AT(spilled_base));
    return base;
}

int Emitter::copy_as_bit_scan(const Instruction &one)
{
    u8 changed[LONGEST_INSTRUCTION];
    std::copy(one.start, one.end, changed);
    std::replace(changed, changed + (one.opcode - one.start), prefix::REP, prefix::DS);
    Instruction scan = one;
    scan.start = changed;
    scan.opcode = changed + (one.opcode - one.start);
    scan.end = changed + (one.end - one.start);
    return copy_relocated(scan, one.rip_target());
}
