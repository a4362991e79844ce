// Moves, broadcasts, blends, gathers and scatters.
#include "vector/rows.h"

namespace vector {
namespace {

// With a mask of zeros an aligned move does not fault, wherever it points.
void move_aligned(Step &s)
{
    if (s.is_memory()) {
        s.use_reference_unless_in_one_page(s.length);
        s.check_alignment();
    }
    copy(s);
}

void duplicate_doubles(Step &s)
{
    if (s.length == XMM)
        s.source_size = 8;
    unary(s);
}

void write_everywhere(Step &s, Value value) { s.write({value, value}); }

void broadcast(Step &s)
{
    constexpr u8 FIRST_FROM_GENERAL = 0x7a;
    Op spread = BROADCAST[s.source_element];
    if (s.op.opcode >= FIRST_FROM_GENERAL)
        return write_everywhere(s, apply(spread, apply(FROM_GENERAL, Value(Place::of_register(s.rm % 16)))));
    s.broadcasts = s.is_memory();
    write_everywhere(s, s.broadcasts ? s.source(0) : apply(spread, s.source(0)));
}

void broadcast_lane(Step &s)
{
    s.use_reference_unless_in_one_page(XMM);
    write_everywhere(s, apply(BROADCAST_LANE, Value(s.memory())));
}

void broadcast_half(Step &s)
{
    s.source_size = YMM;
    write_everywhere(s, s.source(0));
}

// The mask chooses between the sources, and the destination's old value is not used.
void blend_by_mask(Step &s)
{
    s.write_unmasked(s.reg, s.each([&](int half) {
        Value chosen = s.source(half);
        if (s.is_zeroing || !s.mask)
            return s.only_live(std::move(chosen), half, s.element);
        return blend(s.live(half), std::move(chosen), s.first(half));
    }));
}

// A gather that faults has changed nothing, and so starts again from its first element.
void gather_elements(Step &s)
{
    // Bochs's decoder has added the fifth bit to the number of the index register.
    int index = s.address.index, index_size = s.op.opcode & 1 ? 8 : 4;
    if (!s.mask || index == s.reg)
        return s.refuse();
    s.source_element = index_size;
    s.resize_elements();
    Op op = {M0F38, P66, s.op.opcode, s.op.w};
    Halves gathered = s.each([&](int half) {
        Value indices = index_size < s.element ? part(s.read(index, 0), XMM * half) : s.read(index, half);
        Value mask = index_size > s.element ? part(s.live(0), XMM * half) : s.live(half);
        return gather(op, s.address, std::move(indices), std::move(mask));
    });
    if (index_size > s.element)
        gathered = {s.joined(std::move(gathered))};
    s.write(std::move(gathered));
    store_constant(s.mask_register(s.mask), 0, 8);
}

// A scatter that faults keeps its whole mask, and so stores its first elements again when it starts anew.
void scatter_elements(Step &s)
{
    int index_size = s.op.opcode & 1 ? 8 : 4;
    if (!s.mask)
        return s.refuse();
    s.source_element = index_size;
    s.resize_elements();
    auto staged = [&](int number, int bytes, int which) {
        return s.stage({s.read(number, 0), bytes == ZMM ? s.read(number, 1) : Value()}, which);
    };
    Place values = staged(s.reg, s.size, 0), indices = staged(s.address.index, s.source_size, 1), to = s.address;
    int bits = s.scratch(), value = s.scratch();
    s.load_mask_bits(bits);
    s.each_set_bit(bits, [&](int position) {
        values.index = indices.index = to.index = position;
        values.scale = __builtin_ctz(s.element);
        indices.scale = __builtin_ctz(index_size);
        encode(LOAD_GENERAL[s.element], value, values);
        encode(index_size == 4 ? LOAD_SIGNED_DWORD : LOAD_GENERAL[8], position, indices);
        encode(STORE_GENERAL[s.element], value, to);
    });
    store_constant(s.mask_register(s.mask), 0, 8);
}

constexpr Row ROWS[] = {
    {"vmovups vmovupd vmovdqu32 vmovdqu64", copy},
    {"vmovdqu8", copy, 1},
    {"vmovdqu16", copy, 2},
    {"vmovaps vmovapd vmovdqa32 vmovdqa64 vmovntps vmovntpd vmovntdq vmovntdqa", move_aligned},
    {"vmovsldup vmovshdup", unary},
    {"vmovddup", duplicate_doubles},
    {"vpbroadcastb", broadcast, 1},
    {"vpbroadcastw", broadcast, 2},
    {"vpbroadcastd vpbroadcastq vbroadcastss vbroadcastsd", broadcast},
    {"vbroadcast?32x2", broadcast, 4, 8},
    {"vbroadcast?32x4 vbroadcast?64x2", broadcast_lane},
    {"vbroadcast?32x8 vbroadcast?64x4", broadcast_half},
    {"vpblendmb", blend_by_mask, 1},
    {"vpblendmw", blend_by_mask, 2},
    {"vpblendmd vpblendmq vblendmps vblendmpd", blend_by_mask},
    {"vgather?? vgather?p?", gather_elements},
    {"vscatter?? vscatter?p? vpscatter??", scatter_elements},
};

}  // namespace

void copy(Step &s)
{
    if (s.writes_rm)
        return s.write_rm(s.each([&](int half) { return s.old(half); }));
    s.load_source_by_mask();
    s.write(s.each([&](int half) { return s.source(half); }));
}

constexpr Rows MOVES = ROWS;

}  // namespace vector
