// Instructions on one element, which compilers give an EVEX prefix to reach xmm16 to xmm31.
// The host runs the same instruction, on other registers.
#include "vector/sets/halves.h"

namespace vector {
namespace {

Value vector_rm(Step &s) { return s.is_memory() ? Value(s.memory()) : s.source(0); }
Place general_rm(Step &s) { return s.is_memory() ? s.memory() : Place::of_register(s.rm); }

void shuffle(Step &s)
{
    s.start_scalar();
    if (s.writes_rm)
        return encode(s.narrower(), in_register(s.old(0)).reg(), NONE, s.memory());
    // The host would take all of a register that is in memory, not the part that the instruction names.
    s.write({apply(s.narrower(), s.first(0), s.is_memory() ? vector_rm(s) : in_register(s.source(0)), s.immediate)});
}

void move_float(Step &s)
{
    s.start_scalar();
    if (s.is_memory() && s.writes_rm)
        return store(s.memory(), s.old(0), s.element);
    if (s.is_memory())
        return s.write({s.element == 2 ? apply(INSERT_WORD, zero(), Value(s.memory()), 0) : load(s.memory(), s.element)});
    int from = s.writes_rm ? s.reg : s.rm, to = s.writes_rm ? s.rm : s.reg;
    s.write(to, {apply(BLEND_WORDS, s.first(0), s.read(from, 0), low_bits(s.element / 2))});
}

void arithmetic(Step &s)
{
    s.use_mxcsr();
    s.start_scalar();
    s.write({apply(s.narrower(), s.first(0), vector_rm(s))});
}

void multiply_add(Step &s)
{
    s.use_mxcsr();
    s.start_scalar();
    s.write({accumulate(s.op, s.old(0), s.first(0), vector_rm(s))});
}

void compare_to_flags(Step &s)
{
    s.use_mxcsr();
    s.start_scalar();
    encode(s.narrower(), in_register(s.old(0)).reg(), NONE, vector_rm(s).place());
}

void compare_to_mask(Step &s)
{
    constexpr int PREDICATES = 32;
    s.use_mxcsr();
    s.start_scalar();
    s.write_mask({apply(s.narrower(), s.first(0), vector_rm(s), s.immediate % PREDICATES) &
                  pattern(s.element, [](int i) { return i ? 0 : -1; })});
}

void float_to_general(Step &s)
{
    s.use_mxcsr();
    s.start_scalar();
    encode(s.op, s.reg % 16, NONE, vector_rm(s).place());
}

// The host converts only floats and doubles, and only to signed integers. An even opcode truncates.
template <bool IS_SIGNED> void convert_to_general(Step &s)
{
    constexpr u8 TRUNCATE = 0x2c;
    FloatFormat format(s.op.prefix == PF2 ? 8 : 4);
    s.use_mxcsr();
    s.start_scalar();
    s.source_size = s.op.map == MAP5 ? 2 : format.size;
    Value value = s.op.map == MAP5 ? lowest_as_float(s, s.source(0)) : in_register(s.source(0));
    if (!IS_SIGNED) {
        Value is_too_far = is_outside(format.size, value, 0, format.power_of_two(s.op.w ? 62 : 30));
        s.use_reference_if(std::move(is_too_far) & pattern(format.size, [](int i) { return i ? 0 : -1; }));
    }
    encode(Op{M0F, s.op.prefix, u8(TRUNCATE + s.op.opcode % 2), s.op.w}, s.reg % 16, NONE, value.place());
}

void insert_general(Step &s)
{
    if (!s.is_memory())
        s.rm %= 16;
    s.start_scalar();
    s.write({apply(s.op, s.first(0), Value(general_rm(s)), s.immediate)});
}

void general_to_float(Step &s)
{
    s.use_mxcsr();
    insert_general(s);
}

void extract(Step &s)
{
    s.start_scalar();
    if (!s.writes_rm)
        return encode(s.op, s.reg % 16, NONE, in_register(s.source(0)).place(), s.immediate);
    if (!s.is_memory())
        s.rm %= 16;
    encode(s.op, in_register(s.old(0)).reg(), NONE, general_rm(s), s.immediate);
}

// VMOVD and VMOVQ have forms for a general register or memory, and VMOVQ two more for a vector register or memory.
void move_integer(Step &s)
{
    bool is_general = s.op.prefix == P66 && s.op.opcode != STORE_QWORD.opcode;
    s.start_scalar();
    if (is_general && s.writes_rm)
        return extract(s);
    if (is_general)
        return s.write({apply(s.op, Value(s.is_memory() ? s.memory() : Place::of_register(s.rm % 16)))});
    s.size = s.source_size = 8;
    s.writes_rm ? s.write_rm({s.old(0)}) : s.write({s.source(0)});
}

void move_word(Step &s)
{
    s.start_scalar();
    Place other = s.is_memory() ? s.memory() : Place::of_register(s.rm % 16);
    if (s.writes_rm)
        return encode(EXTRACT_WORD, in_register(s.old(0)).reg(), NONE, other, 0);
    s.write({apply(INSERT_WORD, zero(), Value(other), 0)});
}

constexpr Row ROWS[] = {
    {"vmovss vmovsd", move_float},
    {"vmovsh", move_float, 2},
    {"vmovd vmovq", move_integer},
    {"vmovw", move_word},
    {"vmovlp? vmovhp? vmovlhps vmovhlps vinsertps", shuffle},
    {"vpinsr?", insert_general},
    {"vpextr? vextractps", extract},
    {"vaddss vsubss vmulss vdivss vminss vmaxss vsqrtss vcvtss2sd", arithmetic},
    {"vaddsd vsubsd vmulsd vdivsd vminsd vmaxsd vsqrtsd vcvtsd2ss", arithmetic},
    {"vfmadd???ss vfmsub???ss vfnmadd???ss vfnmsub???ss vfmadd???sd vfmsub???sd vfnmadd???sd vfnmsub???sd",
     multiply_add},
    {"vcomiss vcomisd vucomiss vucomisd", compare_to_flags},
    {"vcmpss vcmpsd", compare_to_mask},
    {"vcvtss2si vcvtsd2si vcvttss2si vcvttsd2si", float_to_general},
    {"vcvtsh2si vcvttsh2si", convert_to_general<true>},
    {"vcvts?2usi vcvtts?2usi", convert_to_general<false>},
    {"vcvtsi2ss vcvtsi2sd", general_to_float},
};

}  // namespace

constexpr Rows SCALARS = ROWS;

}  // namespace vector
