// Unmasked instructions on one element, which compilers give an EVEX prefix to reach xmm16 to xmm31.
// The host runs the same instruction, on other registers.
#include "vector/rows.h"

namespace vector {
namespace {

Value vector_rm(Step &s) { return s.is_memory() ? Value(s.memory()) : s.source(0); }
Place general_rm(Step &s) { return s.is_memory() ? s.memory() : Place::of_register(s.rm); }

void shuffle(Step &s)
{
    if (!start_scalar(s))
        return;
    if (s.writes_rm)
        return encode(s.narrower(), in_register(s.old(0)).reg(), NONE, s.memory());
    // The host would take all of a register that is in memory, not the part that the instruction names.
    s.write({apply(s.narrower(), s.first(0), s.is_memory() ? vector_rm(s) : in_register(s.source(0)), s.immediate)});
}

void move_float(Step &s)
{
    if (!start_scalar(s))
        return;
    if (s.is_memory())
        return s.writes_rm ? store(s.memory(), s.old(0), s.element) : s.write({load(s.memory(), s.element)});
    int from = s.writes_rm ? s.reg : s.rm, to = s.writes_rm ? s.rm : s.reg;
    s.write(to, {apply(BLEND_DWORDS, s.first(0), s.read(from, 0), low_bits(s.element / 4))});
}

void arithmetic(Step &s)
{
    s.use_mxcsr();
    if (start_scalar(s))
        s.write({apply(s.narrower(), s.first(0), vector_rm(s))});
}

void multiply_add(Step &s)
{
    s.use_mxcsr();
    if (start_scalar(s))
        s.write({accumulate(s.op, s.old(0), s.first(0), vector_rm(s))});
}

void compare_to_flags(Step &s)
{
    s.use_mxcsr();
    if (start_scalar(s))
        encode(s.narrower(), in_register(s.old(0)).reg(), NONE, vector_rm(s).place());
}

void compare_to_mask(Step &s)
{
    constexpr int PREDICATES = 32;
    s.use_mxcsr();
    if (start_scalar(s))
        s.write_mask({apply(s.narrower(), s.first(0), vector_rm(s), s.immediate % PREDICATES) &
                      pattern(s.element, [](int i) { return i ? 0 : -1; })});
}

void float_to_general(Step &s)
{
    s.use_mxcsr();
    if (start_scalar(s))
        encode(s.op, s.reg % 16, NONE, vector_rm(s).place());
}

void insert_general(Step &s)
{
    if (!s.is_memory())
        s.rm %= 16;
    if (start_scalar(s))
        s.write({apply(s.op, s.first(0), Value(general_rm(s)), s.immediate)});
}

void general_to_float(Step &s)
{
    s.use_mxcsr();
    insert_general(s);
}

void extract(Step &s)
{
    if (!start_scalar(s))
        return;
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
    if (!start_scalar(s))
        return;
    if (is_general && s.writes_rm)
        return extract(s);
    if (is_general)
        return s.write({apply(s.op, Value(s.is_memory() ? s.memory() : Place::of_register(s.rm % 16)))});
    s.size = s.source_size = 8;
    s.writes_rm ? s.write_rm({s.old(0)}) : s.write({s.source(0)});
}

void move_word(Step &s)
{
    if (!start_scalar(s))
        return;
    Place other = s.is_memory() ? s.memory() : Place::of_register(s.rm % 16);
    if (s.writes_rm)
        return encode(EXTRACT_WORD, in_register(s.old(0)).reg(), NONE, other, 0);
    s.write({apply(INSERT_WORD, zero(), Value(other), 0)});
}

constexpr Row ROWS[] = {
    {"vmovss vmovsd", move_float},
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
    {"vcvtsi2ss vcvtsi2sd", general_to_float},
};

}  // namespace

bool start_scalar(Step &s)
{
    s.length = s.size = default_width = XMM;
    if (s.mask)
        s.refuse();
    return !s.mask;
}

constexpr Rows SCALARS = ROWS;

}  // namespace vector
