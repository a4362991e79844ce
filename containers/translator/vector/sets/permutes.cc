// Shuffles within lanes, permutations across them, and moves of whole lanes.
#include "vector/rows.h"

namespace vector {
namespace {

constexpr int EVEN_DWORDS = 0b10'10'00'00;

// The immediate has a bit for each qword, so the upper half has the next four.
int immediate_for(Step &s, int half) { return s.element == 8 ? s.immediate >> 4 * half : s.immediate; }

void shuffle_floats(Step &s)
{
    s.write(
        s.each([&](int half) { return apply(s.narrower(), s.first(half), s.source(half), immediate_for(s, half)); }));
}

void permute_in_lanes(Step &s)
{
    if (s.immediate == NONE)
        return binary(s);
    s.write(s.each([&](int half) { return apply(s.narrower(), s.source(half), immediate_for(s, half)); }));
}

// Looks in each of the `count` pieces of a table, and chooses among them by the bits of the index from `bit` up.
Value look_up(const Value &indices, int element, int bit, int count, auto in_piece)
{
    std::array<Value, 3> choosers;
    auto among = [&](auto among, int first, int level) -> Value {
        if (level < 0)
            return in_piece(first);
        Value lower = among(among, first, level - 1), upper = among(among, first + (1 << level), level - 1);
        if (choosers[level].is_empty())
            choosers[level] = apply(SHIFT_LEFT[4], indices, 8 * element - 1 - bit - level);
        return blend(choosers[level], std::move(upper), std::move(lower), element);
    };
    return among(among, 0, __builtin_ctz(count) - 1);
}

Value in_both_lanes(const Value &half, int lane)
{
    if (half.is_register())
        return apply(SELECT_LANES, half, half, lane * 0x11);
    return apply(BROADCAST_LANE, Value(half.place() + lane * XMM));
}

// The host shuffles bytes only within a lane, so each lane of the table is copied to both and looked in.
Value look_up_bytes(const Value &indices, int lanes, auto spread_lane)
{
    Value in_lane = indices & splat(1, XMM - 1);
    return look_up(indices, 1, 4, lanes, [&](int lane) { return apply(SHUFFLE_BYTES, spread_lane(lane), in_lane); });
}

Value permuted(Step &s, Value indices, std::span<const Value> table)
{
    indices = s.element == 2 || s.element == 8 ? indices_of_halves(s.element, std::move(indices))
                                               : in_register(std::move(indices));
    int in_each = s.length == XMM ? 1 : 2;
    if (s.element <= 2)
        return look_up_bytes(indices, table.size() * in_each,
                             [&](int lane) { return in_both_lanes(table[lane / in_each], lane % in_each); });
    if (s.length > XMM)
        return look_up_dwords(indices, table);
    return look_up(indices, 4, 2, table.size(), [&](int piece) { return apply(PERMUTE_IN_LANE, table[piece], indices); });
}

void permute(Step &s)
{
    if (s.immediate != NONE)
        return s.write(s.each([&](int half) { return apply(PERMUTE_QWORDS, s.source(half), s.immediate); }));
    Halves table = s.each([&](int half) { return s.source(half); });
    s.write(s.each([&](int half) { return permuted(s, s.first(half), std::span(table).first(s.halves())); }));
}

// Both halves of the result look in the same four lanes, so those are spread only once.
void permute_bytes(Step &s)
{
    if (s.length != ZMM)
        return permute(s);
    std::array<Value, 4> lanes;
    for (int lane = 0; lane < 4; lane++)
        lanes[lane] = in_both_lanes(s.source(lane / 2), lane % 2);
    s.write(s.each(
        [&](int half) { return look_up_bytes(in_register(s.first(half)), 4, [&](int lane) { return lanes[lane]; }); }));
}

// The table is a register and the r/m operand, and the destination held either its first part or the indices.
template <bool OVERWRITES_INDICES> void permute_two(Step &s)
{
    int indices = OVERWRITES_INDICES ? s.reg : s.vvvv, first = OVERWRITES_INDICES ? s.vvvv : s.reg;
    std::array<Value, 4> table;
    for (int half = 0; half < s.halves(); half++) {
        table[half] = s.read(first, half);
        table[s.halves() + half] = s.source(half);
    }
    s.write(
        s.each([&](int half) { return permuted(s, s.read(indices, half), std::span(table).first(2 * s.halves())); }));
}

// Lanes `low` and `high` of an operand, whose halves `read` gives.
Value two_lanes(auto read, int low, int high)
{
    return apply(SELECT_LANES, read(low / 2), read(high / 2), low % 2 | (2 + high % 2) << 4);
}

void shuffle_lanes(Step &s)
{
    auto lane = [&](int position) { return s.immediate >> 2 * position & 3; };
    if (s.length == YMM)
        return s.write(
            {apply(SELECT_LANES, s.first(0), s.source(0), (s.immediate & 1) | (2 + (s.immediate >> 1 & 1)) << 4)});
    s.write({two_lanes([&](int half) { return s.first(half); }, lane(0), lane(1)),
             two_lanes([&](int half) { return s.source(half); }, lane(2), lane(3))});
}

void align_elements(Step &s)
{
    int shift = s.immediate % s.count() * s.element;
    if (s.length == XMM)
        return s.write({apply(ALIGN_BYTES, s.first(0), s.source(0), shift)});
    auto joined = [&](int half) { return half < s.halves() ? s.source(half) : s.first(half - s.halves()); };
    auto from_lane = [&](int lane) { return lane % 2 ? two_lanes(joined, lane, lane + 1) : joined(lane / 2); };
    s.source(0);
    s.write(s.each([&](int half) {
        int lane = shift / XMM + 2 * half;
        return shift % XMM ? apply(ALIGN_BYTES, from_lane(lane + 1), from_lane(lane), shift % XMM) : from_lane(lane);
    }));
}

template <int SIZE> void insert(Step &s)
{
    s.source_size = SIZE;
    int offset = s.immediate * SIZE % s.length;
    s.write(s.each([&](int half) {
        if (half != offset / YMM)
            return s.first(half);
        return SIZE == YMM ? s.source(0) : apply(INSERT_LANE, s.first(half), s.source(0), offset / XMM % 2);
    }));
}

template <int SIZE> void extract(Step &s)
{
    s.size = SIZE;
    // Unlike other masked stores, these fault even on elements that are masked off.
    if (s.is_memory())
        s.use_reference_unless_in_one_page(SIZE);
    int offset = s.immediate * SIZE % s.length;
    s.write_rm({part(s.old(offset / YMM), offset % YMM)});
}

constexpr Row ROWS[] = {
    {"vpshufb vpalignr vpunpck?bw", binary, 1},
    {"vpack?swb", binary, 1, 2},
    {"vpack?sdw", binary, 2, 4},
    {"vpunpck?wd", binary, 2},
    {"vpunpck?dq vpunpck?qdq vunpck?p?", binary},
    {"vpshufd", unary},
    {"vpshuflw vpshufhw", unary, 2},
    {"vshufp?", shuffle_floats},
    {"vpermilp?", permute_in_lanes},
    {"vpermb", permute_bytes, 1},
    {"vpermw", permute, 2},
    {"vpermd vpermq vpermps vpermpd", permute},
    {"vpermi2b", permute_two<true>, 1},
    {"vpermi2w", permute_two<true>, 2},
    {"vpermi2d vpermi2q vpermi2p?", permute_two<true>},
    {"vpermt2b", permute_two<false>, 1},
    {"vpermt2w", permute_two<false>, 2},
    {"vpermt2d vpermt2q vpermt2p?", permute_two<false>},
    {"vshuf?32x4 vshuf?64x2", shuffle_lanes},
    {"valign?", align_elements},
    {"vinsert?32x4 vinsert?64x2", insert<XMM>},
    {"vinsert?32x8 vinsert?64x4", insert<YMM>},
    {"vextract?32x4 vextract?64x2", extract<XMM>},
    {"vextract?32x8 vextract?64x4", extract<YMM>},
};

}  // namespace

Value indices_of_halves(int element, Value indices)
{
    if (element == 2)
        return apply(MULTIPLY_WORDS, std::move(indices) & splat(2, 0x3f), splat(2, 0x0202)) | splat(2, 0x0100);
    return apply(SHIFT_LEFT[4], apply(SHUFFLE_DWORDS, std::move(indices), EVEN_DWORDS), 1) | splat(8, 1ul << 32);
}

Value look_up_dwords(const Value &indices, std::span<const Value> table)
{
    return look_up(indices, 4, 3, table.size(), [&](int half) { return apply(PERMUTE_DWORDS, indices, table[half]); });
}

constexpr Rows PERMUTES = ROWS;

}  // namespace vector
