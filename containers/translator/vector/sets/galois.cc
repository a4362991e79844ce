// GFNI: products, inverses and affine maps of bytes, in the field that AES uses. SM4's S-box is such an inverse too.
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

// Applies a function of a byte that is linear but for a constant.
Value map_bytes(Value bytes, auto function)
{
    auto of_nibbles = [&](Value nibbles, int shift) {
        Value table = pattern(1, [&](int i) { return function(i % 16 << shift) ^ (shift ? function(0) : 0); });
        return apply(SHUFFLE_BYTES, std::move(table), std::move(nibbles) & splat(1, 15));
    };
    return of_nibbles(bytes, 0) ^ of_nibbles(apply(SHIFT_RIGHT[2], bytes, 4), 4);
}

// The last round of AES inverts each byte, maps it affinely and moves it. This undoes the other two.
Value inverse(Value bytes, u8 (*then)(u8) = [](u8 byte) { return byte; })
{
    constexpr u8 ADDED = 0x63;
    auto unmapped = [](u8 byte) { return std::rotl(byte, 1) ^ std::rotl(byte, 3) ^ std::rotl(byte, 6); };
    bytes = apply(SHUFFLE_BYTES, std::move(bytes), pattern(1, [](int i) { return 13 * i % 16; }));
    auto in_lane = [&](int at) { return apply(LAST_ROUND_OF_AES, part(bytes, at), splat(1, ADDED)); };
    bytes = default_width == XMM ? in_lane(0) : join_lanes(in_lane(0), in_lane(XMM));
    return map_bytes(std::move(bytes), [&](u8 byte) { return then(unmapped(byte)); });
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

// SM4 inverts in another field of bytes. This is the same element in that of AES, where SM4's polynomial has this root.
constexpr u8 from_field_of_sm4(u8 byte)
{
    constexpr u8 ROOT = 0x23;
    u8 sum = 0;
    for (int bit = 7; bit >= 0; bit--) {
        u8 product = 0;
        for (int factor = 7; factor >= 0; factor--)
            product = product << 1 ^ (product >> 7 ? POLYNOMIAL : 0) ^ (ROOT >> factor & 1 ? sum : 0);
        sum = product ^ (byte >> bit & 1);
    }
    return sum;
}

constexpr std::array<u8, 256> TO_FIELD_OF_SM4 = [] {
    std::array<u8, 256> table;
    for (int byte = 0; byte < 256; byte++)
        table[from_field_of_sm4(byte)] = byte;
    return table;
}();

// The S-box applies this before and after its inverse.
u8 affine_map_of_sm4(u8 byte)
{
    constexpr u8 ADDED = 0xd3;
    return byte ^ std::rotl(byte, 1) ^ std::rotl(byte, 3) ^ std::rotl(byte, 6) ^ std::rotl(byte, 7) ^ ADDED;
}

// Each of four rounds makes a new dword in the lowest place, and moves it in at the top.
template <int... ROTATIONS> void rounds_of_sm4(Step &s)
{
    if (!chip->host_has[BX_ISA_AES_PCLMULQDQ])
        return s.refuse();
    s.write(s.each([&](int half) {
        Value keys = in_register(s.source(half)), state = in_register(s.first(half));
        for (int round = 0; round < 4; round++) {
            Value mixed = apply(SHIFT_LANES_RIGHT, keys, 4 * round);
            for (int dword = 1; dword < 4; dword++)
                mixed = std::move(mixed) ^ apply(SHIFT_LANES_RIGHT, state, 4 * dword);
            mixed = map_bytes(std::move(mixed), [](u8 byte) { return from_field_of_sm4(affine_map_of_sm4(byte)); });
            mixed = inverse(std::move(mixed), [](u8 byte) { return affine_map_of_sm4(TO_FIELD_OF_SM4[byte]); });
            // A shift of a qword that has the dword twice rotates it.
            Value twice = apply(SHUFFLE_DWORDS, mixed, 0);
            mixed = std::move(mixed) ^ state;
            for (int rotation : {ROTATIONS...})
                mixed = std::move(mixed) ^ apply(SHIFT_RIGHT[8], twice, 32 - rotation);
            state = apply(ALIGN_BYTES, std::move(mixed), std::move(state), 4);
        }
        return state;
    }));
}

constexpr Row ROWS[] = {
    {"gf2p8mulb vgf2p8mulb", multiply, 1},
    {"gf2p8affineqb vgf2p8affineqb", transform<false>, 1, 8},
    {"gf2p8affineinvqb vgf2p8affineinvqb", transform<true>, 1, 8},
    {"vsm4rnds4", rounds_of_sm4<2, 10, 18, 24>, 4},
    {"vsm4key4", rounds_of_sm4<13, 23>, 4},
};

}  // namespace

constexpr Rows GALOIS = ROWS;

}  // namespace vector
