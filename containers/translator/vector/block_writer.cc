// Borrows the host registers that inline code needs, and gives them back before the program's own code needs them.
#include "vector/rows.h"
#include "vector/stale.h"
#include "vector/vector.h"

namespace vector {
namespace {

constexpr u16 ALL = 0xffff;
// The layout of the state that `before` returns. No register below RBX is borrowed, so two of their bits are free.
constexpr int GENERALS_SHIFT = 16;
constexpr u32 HAS_FLAGS = 1 << GENERALS_SHIFT << rax, HAS_MXCSR = 1 << GENERALS_SHIFT << rcx;

constexpr u32 DENORMALS_ARE_ZERO = 0x40, EXCEPTION_MASKS = 0x1f80, ROUNDING = 0x6000, FLUSH_TO_ZERO = 0x8000;
constexpr int ROUNDING_SHIFT = 13;

void each_bit(u32 bits, auto visit)
{
    for (; bits; bits &= bits - 1)
        visit(__builtin_ctz(bits));
}

Place general_slot(int number) { return Place::in_thread(AT(vec.generals) + sizeof(u64) * number); }

Step step_of(const Row &row, const Fields &fields, u16 borrowed)
{
    int element = row.element ?: fields.op.w ? 8 : 4;
    return Step(fields, element, row.source ?: element, borrowed);
}

// Writes the code once where it will never run, with every operand in memory, which takes the most registers.
Needs needs_of(const Row &row, const Fields &fields)
{
    static u8 unused[16384];
    static constexpr u8 ANY_REGISTERS[16] = {};
    Emitter rehearsal = {unused};
    out = &rehearsal;
    use_temporaries(ANY_REGISTERS, 16);
    Step step = step_of(row, fields, ALL);
    row.write(step);
    out = &hot;
    step.needs.temporaries = most_temporaries_used();
    return step.needs;
}

bool uses_vectors(const Instruction &native)
{
    return native.prepare_flags() & (BX_PREPARE_MMX | BX_PREPARE_SSE | BX_PREPARE_AVX);
}

// The vector registers that a native instruction may use. Some use xmm0 without naming it.
u16 named_by(const Instruction &native)
{
    switch (native.id()) {
    case BX_IA_VZEROUPPER:
    case BX_IA_VZEROALL:
    case BX_IA_FXSAVE:
    case BX_IA_FXRSTOR:
        return ALL;
    }
    u16 named = 1;
    for (int operand = 0; operand < 4; operand++) {
        bool is_index = BX_DISASM_SRC_ORIGIN(BxOpcodesTable[native.id()].src[operand]) == BX_SRC_VSIB;
        named |= 1 << (is_index ? native.bx.sibIndex() : native.bx.getSrcReg(operand)) % 16;
    }
    return uses_vectors(native) ? named : 0;
}

}  // namespace

bool can_inline(const Instruction &one)
{
    const Row *row = row_of(one);
    return row && has_plain_operands(one) && !needs_of(*row, Fields(one)).is_refused;
}

BlockWriter::BlockWriter(const Instruction *all, int count)
{
    if (std::any_of(all, all + count, [](auto &one) { return one.how == Instruction::INLINED; }))
        choose_order(all, count);
}

// A register that a native instruction names must be given back each time, so it costs more than one of inline code.
void BlockWriter::choose_order(const Instruction *all, int count)
{
    constexpr int NATIVE_COST = 4, TAKEN = 1 << 30;
    int costs[32] = {};
    for (const Instruction &one : std::span(all, count)) {
        if (one.how == Instruction::NATIVE)
            each_bit(named_by(one), [&](int number) { costs[number] += NATIVE_COST; });
        else if (one.how == Instruction::INLINED)
            for (int operand = 0; operand < 3; operand++)
                costs[one.bx.getSrcReg(operand) % 32]++;
    }
    for (u8 &number : order) {
        number = std::min_element(costs, costs + 16) - costs;
        costs[number] = TAKEN;
    }
}

u32 BlockWriter::before(const Instruction &one, bool is_last)
{
    if (one.how == Instruction::INLINED) {
        before_inline(one);
    } else if (one.how != Instruction::NATIVE || is_last) {
        finish();
        marked = 0;
    } else if (loans.vectors || loans.generals) {
        u16 named = named_by(one);
        if (named && !has_used_low_registers)
            named = ALL;
        change_loans({.vectors = u16(loans.vectors & ~named), .mxcsr = named ? Mxcsr::programs : loans.mxcsr});
    }
    return loans.vectors | loans.generals << GENERALS_SHIFT | (loans.has_flags ? HAS_FLAGS : 0) |
           (loans.mxcsr != Mxcsr::programs ? HAS_MXCSR : 0);
}

void BlockWriter::before_inline(const Instruction &one)
{
    Needs needs = needs_of(*row_of(one), fields.emplace(one));
    has_used_low_registers |= needs.uses_low_registers;
    bool checks_marks = needs.upper_halves && !has_checked_marks;
    Loans wanted = {.vectors = loans.vectors,
                    .generals = u16(needs.generals | (loans.generals & ~fields->named_generals())),
                    .has_flags = needs.changes_flags && !one.are_flags_dead,
                    .mxcsr = needs.mxcsr == Mxcsr::anything ? loans.mxcsr : needs.mxcsr};
    // A change of MXCSR takes a register too.
    temporaries = std::max(needs.temporaries, int(needs.mxcsr > Mxcsr::programs));
    for (int i = 0; i < temporaries; i++)
        wanted.vectors |= 1 << order[i];
    if (checks_marks) {
        u16 generals = wanted.generals | (one.are_flags_dead ? 0 : 1 << r11);
        change_loans({wanted.vectors, generals, false, wanted.mxcsr});
        emit_check_of_marks(order[0], one.are_flags_dead ? NONE : r11);
        has_checked_marks = true;
        marked = 0;
    }
    change_loans(wanted);
    each_bit(marked & needs.upper_halves, [&](int number) { emit_zeroing_of_marked(number, order[0]); });
    marked &= ~needs.upper_halves;
}

void BlockWriter::change_loans(Loans wanted)
{
    give_back_vectors(loans.vectors & ~wanted.vectors);
    each_bit(wanted.vectors & ~loans.vectors, [](int n) { encode(STORE.at(YMM), n, NONE, borrowed_slot(n)); });
    each_bit(loans.generals & ~wanted.generals, [](int n) { encode(LOAD_GENERAL[8], n, general_slot(n)); });
    each_bit(wanted.generals & ~loans.generals, [](int n) { encode(STORE_GENERAL[8], n, general_slot(n)); });
    if (wanted.has_flags != loans.has_flags)
        wanted.has_flags ? save_flags() : restore_flags();
    if (wanted.mxcsr != loans.mxcsr)
        switch_mxcsr(wanted.mxcsr);
    loans = wanted;
}

// Hosts run SSE code slowly after a write of 256 bits, until VZEROUPPER. Code that keeps to zmm16 and above, as glibc's
// string functions do, has no need of that and so does not run it. It is run for them wherever it changes nothing.
void BlockWriter::give_back_vectors(u16 registers)
{
    bool tidies = registers && registers == loans.vectors && !has_used_low_registers;
    if (tidies) {
        int all = __builtin_ctz(registers);
        encode(LOAD.at(YMM), all, NONE, borrowed_slot(all));
        each_bit(ALL & ~(1 << all), [&](int n) {
            encode(OR.at(YMM), all, all, registers >> n & 1 ? borrowed_slot(n) : Place::of_register(n));
        });
        // This sets the sign of each byte that is not zero.
        encode(ADD_BYTES_SATURATING.at(YMM), all, all, splat(1, 0x7f).place());
        encode(EXTRACT_LANE, all, NONE, Place::of_register(all), 1);
        encode(STORE_GENERAL[8], rcx, general_slot(rcx));
        encode(SIGNS[1].at(XMM), rcx, NONE, Place::of_register(all));
    }
    each_bit(registers, [](int n) { encode(LOAD.at(YMM), n, NONE, borrowed_slot(n)); });
    if (tidies) {
        zero_upper_lanes_if_rcx_is_zero();
        encode(LOAD_GENERAL[8], rcx, general_slot(rcx));
    }
}

void BlockWriter::switch_mxcsr(Mxcsr mode)
{
    Place programs = Place::in_thread(AT(vec.mxcsr)), next = Place::in_thread(AT(vec.next_mxcsr));
    if (mode == Mxcsr::programs)
        return encode(LOAD_MXCSR, LOAD_MXCSR.extension, NONE, programs);
    if (loans.mxcsr == Mxcsr::programs)
        encode(STORE_MXCSR, STORE_MXCSR.extension, NONE, programs);

    u32 kept = mode == Mxcsr::quiet ? ~0 : ~ROUNDING, set = EXCEPTION_MASKS;
    if (mode == Mxcsr::flushing)
        set |= DENORMALS_ARE_ZERO | FLUSH_TO_ZERO;
    else if (mode != Mxcsr::quiet)
        set |= ((int)mode - (int)Mxcsr::to_nearest) << ROUNDING_SHIFT;
    use_temporaries(order, 1);
    store(next, (load(programs, 4) & splat(4, kept)) | splat(4, set), 4);
    encode(LOAD_MXCSR, LOAD_MXCSR.extension, NONE, next);
}

void BlockWriter::emit(const Instruction &one)
{
    const Row &row = *row_of(one);
    bool may_call_reference;
    {
        use_temporaries(order, temporaries);
        Step step = step_of(row, *fields, loans.vectors);
        row.write(step);
        may_call_reference = step.may_call_reference;
    }
    Loans during = loans;
    change_loans({loans.vectors, loans.generals, false, loans.mxcsr});
    if (may_call_reference)
        call_reference(one, during);
}

// The way round an instruction's inline code, for inputs that it does not handle.
void BlockWriter::call_reference(const Instruction &one, Loans at_branch)
{
    Loans afterwards = std::exchange(loans, at_branch);
    out = &cold;
    finish();
    emit_reference_call(cold, one);
    change_loans(afterwards);
    cold.jump(hot.at);
    out = &hot;
}

void BlockWriter::after_native(const Instruction &one)
{
    has_used_low_registers |= one.prepare_flags() & BX_PREPARE_AVX;
    u16 zeroed = upper_halves_zeroed_by(one);
    emit_marks(zeroed & ~marked);
    marked |= zeroed;
}

void BlockWriter::finish() { change_loans({}); }

void recover(Thread *t, u32 state)
{
    VectorState &saved = t->vec;
    each_bit(state & ALL, [&](int number) { memcpy(&t->cpu.vmm[number], saved.vectors[number], YMM); });
    each_bit((state & ~(HAS_FLAGS | HAS_MXCSR)) >> GENERALS_SHIFT, [&](int n) { t->reg(n) = saved.generals[n]; });
    if (state & HAS_MXCSR)
        t->cpu.mxcsr.mxcsr = saved.mxcsr;
    if (state & HAS_FLAGS) {
        // `save_flags` leaves the low byte of the flags in AH, and OF in AL.
        constexpr u64 IN_LOW_BYTE = 0xd5, OVERFLOW_SHIFT = 11;
        t->flags &= ~(IN_LOW_BYTE | 1 << OVERFLOW_SHIFT);
        t->flags |= (saved.flags >> 8 & IN_LOW_BYTE) | (saved.flags & 1) << OVERFLOW_SHIFT;
    }
}

}  // namespace vector
