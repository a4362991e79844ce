// Compression and expansion. A qword is moved as two dwords.
#include "vector/rows.h"

namespace vector {
namespace {

// What each mask of eight dwords means.
struct Tables {
    // The positions of its set bits, and for each position the number of set bits below it.
    u8 positions[256][8], ranks[256][8];
    u32 counts[256];
    // A mask of eight qwords as one of sixteen dwords.
    u16 doubled[256];
};

constexpr Tables TABLES = [] {
    Tables made = {};
    for (int mask = 0; mask < 256; mask++)
        for (int bit = 0; bit < 8; bit++)
            if (mask >> bit & 1) {
                made.ranks[mask][bit] = made.counts[mask];
                made.positions[mask][made.counts[mask]++] = bit;
                made.doubled[mask] |= 3 << 2 * bit;
            }
    return made;
}();

// The mask in general registers, as eight bits for each half.
class SplitMask {
public:
    explicit SplitMask(Step &s) : halves(s.halves())
    {
        bits[0] = s.scratch();
        s.load_mask_bits(bits[0]);
        if (s.element == 8)
            encode(LOAD_GENERAL[2], bits[0], Place::in_table(TABLES.doubled, bits[0], 2));
        if (halves == 2) {
            bits[1] = s.scratch();
            encode(ROTATE_GENERAL[4], bits[1], NONE, Place::of_register(bits[0]), 8);
            for (int general : bits)
                encode(LOAD_GENERAL[1], general, Place::of_register(general));
        }
    }

    Value positions(int half) const
    {
        return apply(BYTES_TO_DWORDS, Value(Place::in_table(TABLES.positions, bits[half], 8)));
    }
    Value ranks(int half) const { return apply(BYTES_TO_DWORDS, Value(Place::in_table(TABLES.ranks, bits[half], 8))); }
    Value count(int half) const { return apply(BROADCAST[4], Value(Place::in_table(TABLES.counts, bits[half], 4))); }

    // Selects as many dwords from the start as the mask has bits set.
    Halves packed_part(Step &s) const
    {
        Value total = halves == 2 ? apply(ADD[4], count(0), count(1)) : count(0);
        return s.each([&](int half) { return apply(GREATER[4], total, numbers(half)); });
    }

    static Value numbers(int half) { return pattern(4, [=](int i) { return 8 * half + i; }); }

private:
    int halves, bits[2];
};

void compress(Step &s)
{
    if (!s.mask)
        return copy(s);
    SplitMask mask(s);
    Halves packed = s.each([&](int half) { return apply(PERMUTE_DWORDS, mask.positions(half), s.old(half)); });
    if (s.halves() == 2) {
        // Rotated by the count of the lower half, the upper one is in place for both halves of the result.
        Value moved_down = apply(SUBTRACT[4], SplitMask::numbers(0), mask.count(0));
        packed[1] = apply(PERMUTE_DWORDS, moved_down, std::move(packed[1]));
        packed[0] = blend(std::move(moved_down), std::move(packed[0]), packed[1], 4);
    }
    s.replace_live(mask.packed_part(s));
    s.write_rm(std::move(packed));
}

// Bytes and words are packed eight at a time, and each group is stored right after the live part of the last.
void compress_small(Step &s)
{
    if (!s.mask)
        return copy(s);
    int group_size = 8 * s.element, bits = s.scratch(), done = s.scratch();
    Place end = Place::in_thread(AT(vec.staged), done);
    end.scale = s.element / 2;
    load_constant(done, 0);
    for (int offset = 0; offset < s.length; offset += group_size) {
        encode(LOAD_GENERAL[1], bits, s.mask_bits + offset / group_size);
        Value positions = load(Place::in_table(TABLES.positions, bits, 8), 8);
        if (s.element == 2)
            positions = indices_of_halves(2, apply(BYTES_TO_WORDS, std::move(positions)));
        store(end, apply(SHUFFLE_BYTES, part(s.old(offset / YMM), offset % YMM), std::move(positions)), group_size);
        encode(LOAD_GENERAL[4], bits, Place::in_table(TABLES.counts, bits, 4));
        encode(LOAD_ADDRESS, done, Place::sum(done, bits));
    }
    // A mask that picks from itself leaves as many low bits as it has set.
    s.load_mask_bits(bits);
    encode(EXTRACT_BITS, bits, bits, Place::of_register(bits));
    s.mask_bits = Place::in_thread(AT(vec.packed_mask));
    encode(STORE_GENERAL[8], bits, s.mask_bits);
    s.write_rm(s.each([](int half) { return Value(Place::in_thread(AT(vec.staged) + YMM * half)); }));
}

void expand(Step &s)
{
    if (!s.mask)
        return copy(s);
    SplitMask mask(s);
    if (s.is_memory()) {
        s.replace_live(mask.packed_part(s));
        s.load_source_by_mask();
        s.replace_live({});
    }
    Halves packed = s.each([&](int half) { return s.source(half); });
    s.write(s.each([&](int half) {
        Value indices = half ? apply(ADD[4], mask.ranks(1), mask.count(0)) : mask.ranks(0);
        return look_up_dwords(indices, std::span(packed).first(half + 1));
    }));
}

// Each group of eight bytes or words starts right after those that the last has taken.
void expand_small(Step &s)
{
    if (!s.mask)
        return copy(s);
    int group_size = 8 * s.element, bits = s.scratch(), done = s.scratch();
    Place next = s.stage(s.each([&](int half) { return s.source(half); }));
    next.index = done;
    next.scale = s.element / 2;
    load_constant(done, 0);
    auto group = [&](int offset) {
        encode(LOAD_GENERAL[1], bits, s.mask_bits + offset / group_size);
        Value ranks = load(Place::in_table(TABLES.ranks, bits, 8), 8);
        if (s.element == 2)
            ranks = indices_of_halves(2, apply(BYTES_TO_WORDS, std::move(ranks)));
        Value spread = apply(SHUFFLE_BYTES, load(next, group_size), std::move(ranks));
        encode(LOAD_GENERAL[4], bits, Place::in_table(TABLES.counts, bits, 4));
        encode(LOAD_ADDRESS, done, Place::sum(done, bits));
        return spread;
    };
    auto lane = [&](int offset) {
        Value low = group(offset);
        return s.element == 2 ? std::move(low) : apply(INTERLEAVE_LOW[8], std::move(low), group(offset + 8));
    };
    s.write(s.each([&](int half) {
        Value low = lane(half * YMM);
        return s.length == XMM ? std::move(low) : join_lanes(std::move(low), lane(half * YMM + XMM));
    }));
}

constexpr Row ROWS[] = {
    {"vcompressp? vpcompressd vpcompressq", compress},
    {"vpcompressb", compress_small, 1},
    {"vpcompressw", compress_small, 2},
    {"vexpandp? vpexpandd vpexpandq", expand},
    {"vpexpandb", expand_small, 1},
    {"vpexpandw", expand_small, 2},
};

}  // namespace

constexpr Rows COMPRESSIONS = ROWS;

}  // namespace vector
