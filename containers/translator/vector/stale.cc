#include "vector/stale.h"

#include "chip/chip.h"
#include "vector/vector.h"

namespace vector {
namespace {

constexpr int MARKED = -1;

Place mark_of(int number) { return Place::in_thread(AT(vec.stale) + number); }

}  // namespace

u16 upper_halves_zeroed_by(const Instruction &native)
{
    if (!native.is_vex() || !chip->has[BX_ISA_AVX512])
        return 0;
    if (native.id() == BX_IA_VZEROUPPER || native.id() == BX_IA_VZEROALL)
        return 0xffff;
    auto has = [name = std::string_view(native.mnemonic())](const char *part) { return name.find(part) != name.npos; };
    if (has("strm"))
        return 1;
    if (has("test") || has("comis") || has("stri") || has("maskmovdqu"))
        return 0;
    u8 destination = BxOpcodesTable[native.id()].src[0], origin = BX_DISASM_SRC_ORIGIN(destination);
    bool is_vector = origin == BX_SRC_VECTOR_RM || BX_DISASM_SRC_TYPE(destination) == BX_VMM_REG;
    bool is_memory = (origin == BX_SRC_RM || origin == BX_SRC_VECTOR_RM) && !native.bx.modC0();
    if (!is_vector || is_memory)
        return 0;
    // A gather also clears its mask.
    return 1 << native.bx.dst() | (has("gather") ? 1 << native.bx.src2() : 0);
}

void emit_marks(u16 registers)
{
    for (int first : {0, 8}) {
        u8 eight = registers >> first;
        if (eight == 0xff)
            store_constant(mark_of(first), MARKED, 8);
        else
            for (; eight; eight &= eight - 1)
                store_constant(mark_of(first + __builtin_ctz(eight)), MARKED, 1);
    }
}

void emit_check_of_marks(int vector, int general)
{
    Place itself = Place::of_register(vector);
    encode(LOAD.at(XMM), vector, NONE, mark_of(0));
    if (general == NONE) {
        encode(TEST.at(XMM), vector, NONE, itself);
        branch(IF_NOT_ZERO, cold.at);
    } else {
        encode(SIGNS[1].at(XMM), general, NONE, itself);
        jump_if(IF_NOT_ZERO, general, cold.at);
    }

    out = &cold;
    for (int number = 0; number < 16; number++) {
        encode(BROADCAST[1].at(YMM), vector, NONE, mark_of(number));
        encode(AND_NOT.at(YMM), vector, vector, home_of_half(number, 1));
        encode(STORE.at(YMM), vector, NONE, home_of_half(number, 1));
    }
    encode(XOR.at(XMM), vector, vector, itself);
    encode(STORE.at(XMM), vector, NONE, mark_of(0));
    cold.jump(hot.at);
    out = &hot;
}

void emit_zeroing_of_marked(int number, int vector)
{
    encode(XOR.at(XMM), vector, vector, Place::of_register(vector));
    encode(STORE.at(YMM), vector, NONE, home_of_half(number, 1));
    store_constant(mark_of(number), 0, 1);
}

void settle(Thread *t)
{
    auto *marks = (__m128i *)t->vec.stale;
    for (u32 stale = _mm_movemask_epi8(*marks); stale; stale &= stale - 1)
        memset(&t->cpu.vmm[__builtin_ctz(stale)].vmm256(1), 0, YMM);
    *marks = _mm_setzero_si128();
}

}  // namespace vector
