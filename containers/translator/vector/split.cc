// The fast path: an unmasked instruction that works lane by lane becomes one AVX2 instruction on each half, inline.
//
// The low halves of zmm0 to zmm15 are the host's registers, and all else is in the thread's state. A stretch of such
// instructions borrows four of the host's registers, whose own values are in `borrowed` meanwhile.
#include "vector/vector.h"

#include "chip/chip.h"

namespace {

struct Operand {
    enum { REGISTER, STATE, MEMORY } kind;
    int reg;     // Or a base.
    int offset;  // Or a displacement.
    int index = BX_NIL_REGISTER, scale = 0;
    u64 next_pc = 0;
};

struct Opcode {
    int map, prefix, byte, w = 0;
};
constexpr Opcode LOAD = {1, 2, 0x6f}, STORE = {1, 2, 0x7f}, XOR = {1, 1, 0xef}, AND = {1, 1, 0xdb}, AND_NOT = {1, 1, 0xdf},
                 ADD_DWORDS = {1, 1, 0xfe}, MULTIPLY_WORDS = {1, 1, 0xf5}, SHIFT_WORDS = {1, 1, 0x71},
                 MINIMUM = {2, 1, 0x39}, MAXIMUM = {2, 1, 0x3d};

enum Shape { NONE, MOVE, MOVE_OUT, UNARY, BINARY, ACCUMULATE, SHIFT, BROADCAST, BYTE_DOT, WORD_DOT };

struct Fields {
    Opcode opcode;
    int reg, other, rm, length;  // `length` is 0, 1 or 2 for 128, 256 or 512 bits.
    bool is_memory, is_masked, broadcasts, has_immediate;
    Shape shape;
};

const u8 *temps;
using Dwords = u32 __attribute__((vector_size(32)));
const Dwords LOW_BYTES = Dwords{} + 0xff00ff, HIGHEST = Dwords{} + 0x7fffffff, LOWEST = Dwords{} + 0x80000000;

Operand constant(const Dwords &value) { return {Operand::MEMORY, BX_NIL_REGISTER, (int)(u64)&value}; }
Operand in_register(int reg) { return {Operand::REGISTER, reg}; }
Operand in_state(int offset) { return {Operand::STATE, BX_NIL_REGISTER, offset}; }

void emit_address(Emitter &to, int reg, const Operand &rm, int bytes_after = 0)
{
    u64 target = rm.next_pc + rm.offset;
    if (rm.kind == Operand::REGISTER) {
        to.bytes(0xc0 | (reg & 7) << 3 | (rm.reg & 7));
    } else if (rm.reg == BX_64BIT_REG_RIP) {
        target < 1u << 31 ? to.absolute(reg, target) : (to.bytes((reg & 7) << 3 | 5), to.relative((u8 *)target - bytes_after));
    } else {
        bool has_base = rm.reg < 16;
        to.bytes(has_base << 7 | (reg & 7) << 3 | 4, rm.scale << 6 | (rm.index < 16 ? rm.index & 7 : 4) << 3 | (has_base ? rm.reg & 7 : 5));
        to.dword(rm.offset);
    }
}

int extension_bits(const Operand &rm) { return (rm.index >> 3 == 1) << 1 | (rm.reg >> 3 == 1); }

void vex(Opcode op, bool is_256, int reg, int other, const Operand &rm, int immediate = -1, Emitter &to = hot)
{
    if (rm.kind == Operand::STATE)
        to.bytes(0x65);
    to.bytes(0xc4, (~(reg >> 3 << 2 | extension_bits(rm)) & 7) << 5 | op.map, op.w << 7 | (~other & 15) << 3 | is_256 << 2 | op.prefix, op.byte);
    emit_address(to, reg, rm, immediate >= 0);
    if (immediate >= 0)
        to.bytes(immediate);
}

Operand half_of(int reg, int half)
{
    int borrowed = std::find(temps, temps + TEMPS, reg) - temps;
    if (half || reg >= 16)
        return in_state(AT(cpu.vmm) + 64 * reg + 32 * half);
    return borrowed < TEMPS ? in_state(AT(vec.borrowed) + 32 * borrowed) : in_register(reg);
}

bool among(int byte, std::initializer_list<int> all) { return std::find(all.begin(), all.end(), byte) != all.end(); }

Shape shape_of(Fields &f)
{
    auto [map, prefix, byte, w] = f.opcode;
    if (map == 1) {
        f.has_immediate = among(byte, {0x70, 0x71, 0x72, 0x73, 0xc6});
        if (prefix && (byte == 0x6f || byte == 0x7f || byte == 0x70))
            return byte == 0x6f ? MOVE : byte == 0x7f ? MOVE_OUT : UNARY;
        if (byte == 0x5b)
            return w ? NONE : UNARY;
        if (prefix > 1)
            return NONE;
        if (among(byte, {0x10, 0x28, 0x11, 0x29, 0x2b, 0xe7, 0x51}))
            return byte == 0x51 ? UNARY : byte == 0x10 || byte == 0x28 ? MOVE : MOVE_OUT;
        if (among(byte, {0x14, 0x15, 0x54, 0x55, 0x56, 0x57, 0x58, 0x59, 0x5c, 0x5d, 0x5e, 0x5f}) || (byte == 0xc6 && !prefix))
            return BINARY;
        if (byte >= 0x71 && byte <= 0x73)
            return (f.reg & 7) >= 2 && !(byte == 0x72 && w) ? SHIFT : NONE;
        bool is_integer = (byte >= 0x60 && byte <= 0x63) || (byte >= 0x67 && byte <= 0x6d) || (byte >= 0xd8 && byte <= 0xe0) ||
                          (byte >= 0xe8 && byte <= 0xef) || (byte >= 0xf8 && byte <= 0xfe) ||
                          among(byte, {0xd4, 0xd5, 0xe3, 0xe4, 0xe5, 0xf4, 0xf5, 0xf6});
        return prefix && is_integer ? BINARY : NONE;
    }
    if (map != 2 || prefix != 1)
        return NONE;
    if (among(byte, {0x00, 0x04, 0x0b, 0x28, 0x2b, 0x38, 0x3a, 0x3c, 0x3e, 0x45, 0x47}) || (!w && among(byte, {0x39, 0x3b, 0x3d, 0x3f, 0x40, 0x46})))
        return BINARY;
    if (byte >= 0x96 && byte <= 0xbe && among(byte & 15, {6, 7, 8, 10, 12, 14}))
        return ACCUMULATE;
    if (among(byte, {0x18, 0x19, 0x58, 0x59, 0x78, 0x79}))
        return BROADCAST;
    return among(byte, {0x1c, 0x1d, 0x1e}) ? UNARY : byte == 0x50 || byte == 0x51 ? BYTE_DOT : byte == 0x52 ? WORD_DOT : NONE;
}

Fields fields_of(const Instruction &one)
{
    const u8 *p = one.opcode;
    bool is_evex = p[0] == 0x62;
    if (!is_evex && p[0] != 0xc4)
        return {};
    u8 modrm = p[4 + is_evex], inverse = ~p[1];
    Fields f = {{p[1] & 7, p[2] & 3, p[3 + is_evex], p[2] >> 7}, (modrm >> 3 & 7) | (inverse >> 4 & 8), ~p[2] >> 3 & 15,
                (modrm & 7) | (inverse >> 2 & 8), p[2] >> 2 & 1, modrm < 0xc0};
    if (is_evex) {
        f.reg |= inverse & 16, f.other |= ~p[3] << 1 & 16, f.rm |= inverse >> 2 & 16;
        f.length = p[3] >> 5 & 3, f.is_masked = p[3] & 0x87, f.broadcasts = p[3] & 16;
    }
    f.shape = shape_of(f);
    if (!is_evex && f.shape != BYTE_DOT && f.shape != WORD_DOT)
        f.shape = NONE;
    return f;
}

// The host would check only 32 bytes of the alignment.
void emit_alignment_check(const Operand &memory)
{
    hot.spill(rcx, AT(spilled_rcx));
    hot.bytes(0x40 | extension_bits(memory), 0x8d), emit_address(hot, rcx, memory);
    hot.bytes(0x8d, 0x0c, 0x8d, 0, 0, 0, 0, 0x0f, 0xb6, 0xc9, 0xe3, 10);  // lea ecx, [rcx * 4]; movzx ecx, cl; jrcxz
    hot.reload(rcx, AT(spilled_rcx)), hot.bytes(0xf4);                    // HLT raises the same #GP.
    hot.reload(rcx, AT(spilled_rcx));
}

// Shared code that zeroes the upper halves that are marked stale, and returns to RCX.
u8 *stale_routine(int temp)
{
    static u8 *made[16];
    if (made[temp])
        return made[temp];
    made[temp] = cold.at;
    for (int reg = 0; reg < 16; reg++) {
        vex({2, 1, 0x78}, true, temp, 0, in_state(AT(vec.stale) + reg), -1, cold);
        vex(AND_NOT, true, temp, temp, half_of(reg, 1), -1, cold);
        vex(STORE, true, temp, 0, half_of(reg, 1), -1, cold);
    }
    vex(XOR, false, temp, temp, in_register(temp), -1, cold);
    vex(STORE, false, temp, 0, in_state(AT(vec.stale)), -1, cold);
    cold.bytes(0xff, 0xe1);
    return made[temp];
}

}  // namespace

bool vector::can_inline(const Instruction &one)
{
    Fields f = fields_of(one);
    if (f.shape == NONE || f.is_masked || !f.is_memory)
        return f.shape != NONE && !f.is_masked && !f.broadcasts;
    u64 target = (u64)one.end + one.bx.displ32s();
    return one.bx.as64L() && one.bx.seg() < BX_SEG_REG_FS && one.bx.displ32s() < 0x7fffffc0 &&
           (one.bx.sibBase() != BX_64BIT_REG_RIP || target < 0x7fffffc0 || labs(target - (u64)hot.at) < 0x7f000000);
}

// Those that the block's split instructions use least.
static void choose_temps(const Instruction *all, int count, u8 *chosen)
{
    int uses[32] = {};
    for (int i = 0; i < count; i++)
        if (all[i].how == Instruction::INLINED) {
            Fields f = fields_of(all[i]);
            uses[f.reg]++, uses[f.other]++, uses[f.rm] += !f.is_memory;
        }
    for (int i = 0; i < TEMPS; i++)
        uses[chosen[i] = std::min_element(uses, uses + 16) - uses] = 1 << 30;
    temps = chosen;
}

static void borrow()
{
    for (int i = 0; i < TEMPS; i++)
        vex(STORE, true, temps[i], 0, half_of(temps[i], 0));
    hot.spill(rcx, AT(spilled_rcx));
    vex(LOAD, false, temps[0], 0, in_state(AT(vec.stale)));
    vex({1, 1, 0xd7}, false, rcx, 0, in_register(temps[0]));  // vpmovmskb
    hot.bytes(0xe3, 12, 0x48, 0x8d, 0x0d, 5, 0, 0, 0);        // jrcxz; lea rcx, [rip + 5]
    hot.jump(stale_routine(temps[0]));
    hot.reload(rcx, AT(spilled_rcx));
}

static void give_back()
{
    for (int i = 0; i < TEMPS; i++)
        vex(LOAD, true, temps[i], 0, half_of(temps[i], 0));
}

void vector::BlockWriter::emit(const Instruction &one)
{
    Fields f = fields_of(one);
    bool wide = f.length > 0;
    int halves = f.length == 2 ? 2 : 1, immediate = f.has_immediate ? one.end[-1] : -1;
    int first = temps[0], result = temps[1], second = temps[2], spare = temps[3];
    Operand memory = {Operand::MEMORY, (int)one.bx.sibBase(), one.bx.displ32s(), one.bx.sibIndex() == 4 ? (int)BX_NIL_REGISTER : (int)one.bx.sibIndex(),
                      (int)one.bx.sibScale(), (u64)one.end};
    auto rm_half = [&](int half) {
        Operand moved = memory;
        moved.offset += 32 * half;
        return f.is_memory ? moved : half_of(f.rm, half);
    };
    auto loaded = [&](const Operand &from, int temp) {
        return from.kind == Operand::REGISTER ? from.reg : (vex(LOAD, wide, temp, 0, from), temp);
    };
    Opcode op = f.opcode;
    op.w &= f.shape == ACCUMULATE || (op.map == 2 && (op.byte == 0x45 || op.byte == 0x47));

    bool is_move = f.shape == MOVE || f.shape == MOVE_OUT, is_spread = f.broadcasts || f.shape == BROADCAST;
    bool must_align = is_move && f.is_memory && (among(op.byte, {0x28, 0x29, 0x2b, 0xe7}) || (op.prefix == 1 && op.byte > 0x11));
    if (must_align && halves == 2)
        emit_alignment_check(memory);
    else if (must_align)
        vex({1, 1, 0x6f}, wide, second, 0, memory);
    if (is_spread)
        vex(f.broadcasts ? Opcode{2, 1, 0x58 + f.opcode.w} : op, wide, second, 0, rm_half(0));
    else if (f.is_memory && halves == 2 && !must_align)
        vex(LOAD, wide, second, 0, rm_half(1));  // So that a fault comes before any change.

    if (f.shape == MOVE_OUT && f.is_memory) {
        for (int half = 0; half < halves; half++)
            vex(STORE, wide, loaded(half_of(f.reg, half), first), 0, rm_half(half));
        return;
    }
    int destination = f.shape == SHIFT ? f.other : f.shape == MOVE_OUT ? f.rm : f.reg;
    for (int half = 0; half < halves; half++) {
        Operand to = half_of(destination, half);
        Operand from = is_spread ? in_register(second) : f.shape == MOVE_OUT ? half_of(f.reg, half) : rm_half(half);
        int out = to.kind == Operand::REGISTER ? to.reg : result;
        int other = f.shape == BINARY || f.shape == ACCUMULATE || f.shape >= BYTE_DOT ? loaded(half_of(f.other, half), first) : 0;
        if (f.shape == BYTE_DOT) {  // Exactly, as two sums of 16-bit products.
            int bytes = loaded(from, second);
            vex(SHIFT_WORDS, wide, 2, result, in_register(other), 8);
            vex(SHIFT_WORDS, wide, 4, spare, in_register(bytes), 8);
            vex(MULTIPLY_WORDS, wide, result, result, in_register(spare));
            vex(AND, wide, first, other, constant(LOW_BYTES));
            vex(SHIFT_WORDS, wide, 6, spare, in_register(bytes), 8);
            vex(SHIFT_WORDS, wide, 4, spare, in_register(spare), 8);
            vex(MULTIPLY_WORDS, wide, first, first, in_register(spare));
            vex(ADD_DWORDS, wide, result, result, in_register(first));
            if (op.byte == 0x51) {  // Saturating: the old sum is first held to what leaves room for the new products.
                Operand highest = constant(HIGHEST), lowest = constant(LOWEST);
                vex(XOR, wide, spare, spare, in_register(spare));
                vex(MAXIMUM, wide, first, result, in_register(spare)), vex(MINIMUM, wide, spare, result, in_register(spare));
                vex(XOR, wide, first, first, highest);
                vex(MINIMUM, wide, first, first, to);
                vex({2, 1, 0x1e}, wide, spare, 0, in_register(spare)), vex(XOR, wide, spare, spare, lowest);  // vpabsd
                vex(MAXIMUM, wide, first, first, in_register(spare));
            }
            vex(ADD_DWORDS, wide, out, result, op.byte == 0x51 ? in_register(first) : to);
        } else if (f.shape == WORD_DOT) {
            vex(MULTIPLY_WORDS, wide, result, other, from);
            vex(ADD_DWORDS, wide, out, result, to);
        } else if (f.shape == SHIFT) {
            vex(op, wide, f.reg & 7, out, in_register(loaded(from, second)), immediate);
        } else if (is_move || f.shape == BROADCAST) {
            vex(LOAD, wide, out, 0, from);
        } else {
            vex(op, wide, f.shape == ACCUMULATE ? loaded(to, result) : out, other, from, immediate);
        }
        if (to.kind != Operand::REGISTER)
            vex(STORE, true, out, 0, to);
    }
    if (halves == 1)
        vex(XOR, false, spare, spare, in_register(spare)), vex(STORE, true, spare, 0, half_of(destination, 1));
}

// The registers, a bit for each, whose bits above 255 a native VEX instruction zeroes.
static u32 zeroed_by(const Instruction &one)
{
    u32 id = one.bx.getIaOpcode();
    const char *name = one.mnemonic();
    u8 first = BxOpcodesTable[id].src[0], origin = BX_DISASM_SRC_ORIGIN(first);
    if (id == BX_IA_VZEROUPPER || id == BX_IA_VZEROALL)
        return 0xffff;
    if (strstr(name, "strm"))
        return 1;
    if (strstr(name, "test") || strstr(name, "comis") || strstr(name, "stri") || strstr(name, "maskmovdqu"))
        return 0;
    bool is_vector = origin == BX_SRC_VECTOR_RM || BX_DISASM_SRC_TYPE(first) == BX_VMM_REG;
    if (!is_vector || ((origin == BX_SRC_RM || origin == BX_SRC_VECTOR_RM) && !one.bx.modC0()))
        return 0;
    return 1 << one.bx.dst() | (strstr(name, "gather") ? 1 << one.bx.src2() : 0);
}

static void emit_stale_marks(u32 registers)
{
    if (registers == 0xffff)
        for (u32 half : {0, 8})
            hot.bytes(0x65, 0x48, 0xc7), hot.absolute(0, AT(vec.stale) + half), hot.dword(-1);
    else
        for (; registers; registers &= registers - 1)
            hot.bytes(0x65, 0xc6), hot.absolute(0, AT(vec.stale) + __builtin_ctz(registers)), hot.bytes(0xff);
}

vector::BlockWriter::BlockWriter(const Instruction *all, int count)
{
    if (std::any_of(all, all + count, [](auto &one) { return one.how == Instruction::INLINED; }))
        choose_temps(all, count, chosen);
}

u32 vector::BlockWriter::before(const Instruction &one, bool is_last)
{
    // Plain scalar instructions and prefetches may run while vector registers are borrowed.
    bool is_scalar = one.how == Instruction::NATIVE && !is_last && !one.is_vex() &&
                     !(one.prepare_flags() & BX_PREPARE_SSE) && (one.opcode[0] != 0x0f || one.opcode[1] != 0xae);
    bool needs_temps = one.how == Instruction::INLINED || (has_borrowed && is_scalar);
    if (needs_temps != has_borrowed)
        needs_temps ? borrow() : give_back();
    if (one.how != Instruction::NATIVE)
        marked = 0;
    has_borrowed = needs_temps;
    return has_borrowed ? *(u32 *)chosen : 0;
}

void vector::BlockWriter::after_native(const Instruction &one)
{
    if (!one.is_vex() || !chip->has[BX_ISA_AVX512])
        return;
    u32 zeroed = zeroed_by(one);
    emit_stale_marks(zeroed == 0xffff ? zeroed : zeroed & ~marked);
    marked |= zeroed;
}

void vector::BlockWriter::finish()
{
    if (has_borrowed)
        give_back();
}

void vector::recover(Thread *t, u32 has_borrowed)
{
    for (int i = 0; has_borrowed && i < TEMPS; i++)
        memcpy((void *)&t->cpu.vmm[has_borrowed >> 8 * i & 15], t->vec.borrowed[i], 32);
}

void vector::settle(Thread *t)
{
    if (u32 stale = _mm_movemask_epi8(*(__m128i *)t->vec.stale)) {
        for (; stale; stale &= stale - 1)
            ((__m256i *)&t->cpu.vmm[__builtin_ctz(stale)])[1] = __m256i{};
        *(__m128i *)t->vec.stale = __m128i{};
    }
}

bool vector::must_emulate(const Instruction &one)
{
    return one.prepare_flags() & (BX_PREPARE_SSE | BX_PREPARE_AVX) &&
           (strstr(one.mnemonic(), "rcp") || strstr(one.mnemonic(), "rsqrt"));
}
