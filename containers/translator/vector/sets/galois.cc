// GFNI: products, inverses and affine maps of bytes, in the field that AES uses.
#include "chip/chip.h"
#include "vector/rows.h"

#include <bit>

namespace vector {
namespace {

constexpr u8 POLYNOMIAL = 0x1b, ZEROED = 0x80;

void multiply(Step &s)
{
    s.write(s.each([&](int half) {
        Value second = in_register(s.source(half)), first = in_register(s.first(half)), nothing = zero();
        auto if_top_bit = [&](const Value &bytes, Value term) { return apply(GREATER[1], nothing, bytes) & term; };
        Value product = if_top_bit(second, first);
        for (int bit = 6; bit >= 0; bit--) {
            second = apply(ADD[1], second, second);
            product = if_top_bit(product, splat(1, POLYNOMIAL)) ^ apply(ADD[1], product, product);
            product = if_top_bit(second, first) ^ std::move(product);
        }
        return product;
    }));
}

// The last round of AES inverts each byte, maps it affinely and moves it. This undoes the other two.
Value inverse(Value bytes)
{
    constexpr u8 ADDED = 0x63;
    auto unmapped = [](u8 byte) { return std::rotl(byte, 1) ^ std::rotl(byte, 3) ^ std::rotl(byte, 6); };
    bytes = apply(SHUFFLE_BYTES, std::move(bytes), pattern(1, [](int i) { return 13 * i % 16; }));
    auto in_lane = [&](int at) { return apply(LAST_ROUND_OF_AES, part(bytes, at), splat(1, ADDED)); };
    bytes = default_width == XMM ? in_lane(0) : join_lanes(in_lane(0), in_lane(XMM));
    auto of_nibbles = [&](Value nibbles, int shift) {
        Value table = pattern(1, [&](int i) { return unmapped(i % 16 << shift); });
        return apply(SHUFFLE_BYTES, std::move(table), std::move(nibbles) & splat(1, 15));
    };
    return of_nibbles(bytes, 0) ^ of_nibbles(apply(SHIFT_RIGHT[2], bytes, 4), 4);
}

// Mirrors each matrix of 8 by 8 bits, so that byte 7 - n is what bit n of an input adds to the result.
Value columns_of(Value matrices)
{
    constexpr std::pair<int, u64> SWAPS[] = {
        {36, 0x0000'0000'0f0f'0f0f}, {18, 0x0000'3333'0000'3333}, {9, 0x0055'0055'0055'0055}};
    matrices = in_register(std::move(matrices));
    for (auto [distance, places] : SWAPS) {
        Value changes = (apply(SHIFT_RIGHT[8], matrices, distance) ^ matrices) & splat(8, places);
        matrices = std::move(matrices) ^ changes;
        matrices = apply(SHIFT_LEFT[8], std::move(changes), distance) ^ std::move(matrices);
    }
    return matrices;
}

// Each qword has a matrix of its own, so a table has eight entries, and answers for three bits of the input.
Value table_for_bits(const Value &columns, int lowest)
{
    Value table;
    for (int bit = lowest; bit < std::min(lowest + 3, 8); bit++) {
        Value term = apply(SHUFFLE_BYTES, columns, pattern(1, [=](int entry) {
            return entry >> (bit - lowest) & 1 ? (entry & 8) + 7 - bit : ZEROED;
        }));
        table = table.is_empty() ? term : std::move(table) ^ term;
    }
    return table;
}

template <bool INVERTS> void transform(Step &s)
{
    if (INVERTS && !chip->host_has[BX_ISA_AES_PCLMULQDQ])
        return s.refuse();
    s.write(s.each([&](int half) {
        Value columns = columns_of(s.source(half)), sum;
        Value bytes = INVERTS ? inverse(s.first(half)) : in_register(s.first(half));
        for (int lowest = 0; lowest < 8; lowest += 3) {
            Value bits = lowest ? apply(SHIFT_RIGHT[2], bytes, lowest) : bytes;
            Value indices = in_own_qword(std::move(bits) & splat(1, lowest < 6 ? 7 : 3));
            Value term = apply(SHUFFLE_BYTES, table_for_bits(columns, lowest), std::move(indices));
            sum = lowest ? std::move(sum) ^ term : term;
        }
        return s.immediate ? std::move(sum) ^ splat(1, s.immediate) : std::move(sum);
    }));
}

constexpr Row ROWS[] = {
    {"gf2p8mulb vgf2p8mulb", multiply, 1},
    {"gf2p8affineqb vgf2p8affineqb", transform<false>, 1, 8},
    {"gf2p8affineinvqb vgf2p8affineinvqb", transform<true>, 1, 8},
};

}  // namespace

constexpr Rows GALOIS = ROWS;

}  // namespace vector
