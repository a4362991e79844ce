// The host instructions that inline code is made of. All are in x86-64-v3, but for that of AES.
#pragma once

#include "vector/code/encoder.h"

namespace vector {

// The forms of one operation for elements of 1, 2, 4 and 8 bytes. Those that the host lacks are empty.
template <class Form> struct BySize {
    Form bytes, words, dwords, qwords;

    constexpr Form operator[](int size) const
    {
        return size == 1 ? bytes : size == 2 ? words : size == 4 ? dwords : qwords;
    }
};
using Family = BySize<Op>;

constexpr Op op_0f(u8 opcode, Prefix prefix = P66) { return {M0F, prefix, opcode}; }
constexpr Op op_38(u8 opcode, bool w = false) { return {M0F38, P66, opcode, w}; }
constexpr Op op_3a(u8 opcode, bool w = false) { return {M0F3A, P66, opcode, w}; }
constexpr Op op_in_group(u8 opcode, int extension)
{
    return {.map = M0F, .prefix = P66, .opcode = opcode, .extension = extension};
}
constexpr Op op_into_rm(u8 opcode) { return {.map = M0F3A, .prefix = P66, .opcode = opcode, .writes_rm = true}; }
constexpr Family float_family(u8 opcode) { return {.dwords = op_0f(opcode, NO_PREFIX), .qwords = op_0f(opcode)}; }

// Moves
constexpr Op LOAD = op_0f(0x6f, PF3);
constexpr Op STORE = op_0f(0x7f, PF3);
constexpr Op LOAD_ALIGNED = op_0f(0x6f);
constexpr Op LOAD_DWORD = op_0f(0x6e).at(XMM);
constexpr Op LOAD_QWORD = op_0f(0x7e, PF3).at(XMM);
constexpr Op STORE_DWORD = op_0f(0x7e).at(XMM);
constexpr Op STORE_QWORD = op_0f(0xd6).at(XMM);
constexpr Op EXTRACT_WORD = op_3a(0x15).at(XMM);
constexpr Op FROM_GENERAL = {M0F, P66, 0x6e, true, XMM};
constexpr Op INSERT_WORD = op_0f(0xc4).at(XMM);
constexpr Op LOAD_MASKED = op_38(0x8c);
constexpr Op STORE_MASKED = op_38(0x8e);
constexpr Family BROADCAST = {op_38(0x78), op_38(0x79), op_38(0x58), op_38(0x59)};
constexpr Op BROADCAST_LANE = op_38(0x5a).at(YMM);
constexpr Op BYTES_TO_WORDS = op_38(0x30);
constexpr Op BYTES_TO_DWORDS = op_38(0x31);
constexpr Op WORDS_TO_DWORDS = op_38(0x33);
constexpr Op DWORDS_TO_QWORDS = op_38(0x35);
constexpr Op SIGNED_WORDS_TO_DWORDS = op_38(0x23);
constexpr Op SIGNED_DWORDS_TO_QWORDS = op_38(0x25);
constexpr Family SIGNS = {.bytes = op_0f(0xd7), .dwords = op_0f(0x50, NO_PREFIX), .qwords = op_0f(0x50)};
constexpr Op LOAD_MXCSR = {M0F, NO_PREFIX, 0xae, false, XMM, 2};
constexpr Op STORE_MXCSR = {M0F, NO_PREFIX, 0xae, false, XMM, 3};

// Integers
constexpr Op AND = op_0f(0xdb);
constexpr Op AND_NOT = op_0f(0xdf);
constexpr Op OR = op_0f(0xeb);
constexpr Op XOR = op_0f(0xef);
constexpr Op TEST = op_38(0x17);
constexpr Family ADD = {op_0f(0xfc), op_0f(0xfd), op_0f(0xfe), op_0f(0xd4)};
constexpr Op ADD_BYTES_SATURATING = op_0f(0xdc);
constexpr Family SUBTRACT = {op_0f(0xf8), op_0f(0xf9), op_0f(0xfa), op_0f(0xfb)};
constexpr Family EQUAL = {op_0f(0x74), op_0f(0x75), op_0f(0x76), op_38(0x29)};
constexpr Family GREATER = {op_0f(0x64), op_0f(0x65), op_0f(0x66), op_38(0x37)};
constexpr Family MIN_SIGNED = {op_38(0x38), op_0f(0xea), op_38(0x39)};
constexpr Family MAX_SIGNED = {op_38(0x3c), op_0f(0xee), op_38(0x3d)};
constexpr Family MIN_UNSIGNED = {op_0f(0xda), op_38(0x3a), op_38(0x3b)};
constexpr Family MAX_UNSIGNED = {op_0f(0xde), op_38(0x3e), op_38(0x3f)};
constexpr Op MULTIPLY_WORDS = op_0f(0xd5);
constexpr Op MULTIPLY_DWORDS = op_38(0x40);
constexpr Op MULTIPLY_DWORDS_WIDELY = op_0f(0xf4);
constexpr Op MULTIPLY_ADD_WORDS = op_0f(0xf5);
constexpr Op MULTIPLY_ADD_BYTES = op_38(0x04);
constexpr Op LAST_ROUND_OF_AES = op_38(0xdd).at(XMM);
constexpr Op SUM_DIFFERENCES = op_0f(0xf6);
constexpr Family SHIFT_LEFT = {{}, op_in_group(0x71, 6), op_in_group(0x72, 6), op_in_group(0x73, 6)};
constexpr Family SHIFT_RIGHT = {{}, op_in_group(0x71, 2), op_in_group(0x72, 2), op_in_group(0x73, 2)};
constexpr Family SHIFT_SIGNED = {{}, op_in_group(0x71, 4), op_in_group(0x72, 4)};
constexpr Family SHIFT_EACH_LEFT = {.dwords = op_38(0x47), .qwords = op_38(0x47, true)};
constexpr Family SHIFT_EACH_RIGHT = {.dwords = op_38(0x45), .qwords = op_38(0x45, true)};
constexpr Op SHIFT_EACH_SIGNED_DWORD = op_38(0x46);
constexpr Op SHIFT_QWORDS_RIGHT_BY_REGISTER = op_0f(0xd3);
constexpr Op SHIFT_LANES_RIGHT = op_in_group(0x73, 3);

// Shuffles. A blend looks at the sign of each element of its selector.
constexpr Family BLEND = {.bytes = op_3a(0x4c), .dwords = op_3a(0x4a), .qwords = op_3a(0x4b)};
constexpr Op BLEND_DWORDS = op_3a(0x02);
constexpr Op BLEND_WORDS = op_3a(0x0e);
constexpr Op SHUFFLE_BYTES = op_38(0x00);
constexpr Op SHUFFLE_DWORDS = op_0f(0x70);
constexpr Family INTERLEAVE_LOW = {op_0f(0x60), op_0f(0x61), op_0f(0x62), op_0f(0x6c)};
constexpr Family INTERLEAVE_HIGH = {op_0f(0x68), op_0f(0x69), op_0f(0x6a), op_0f(0x6d)};
constexpr Op ALIGN_BYTES = op_3a(0x0f);
constexpr Op PERMUTE_IN_LANE = op_38(0x0c);
constexpr Op PERMUTE_DWORDS = op_38(0x36).at(YMM);
constexpr Op PERMUTE_QWORDS = op_3a(0x00, true).at(YMM);
constexpr Op SELECT_LANES = op_3a(0x46).at(YMM);
constexpr Op INSERT_LANE = op_3a(0x38).at(YMM);
constexpr Op EXTRACT_LANE = op_into_rm(0x39).at(YMM);
constexpr Op PACK_SIGNED_WORDS = op_0f(0x63);
constexpr Op PACK_SIGNED_DWORDS = op_0f(0x6b);
constexpr Op PACK_UNSIGNED_DWORDS = op_38(0x2b);
// For PERMUTE_QWORDS: undoes the way in which a pack interleaves the lanes of its two sources.
constexpr int UNZIP_QWORDS = 0b11'01'10'00;

// Floating point
constexpr Family ADD_FLOATS = float_family(0x58);
constexpr Family SUBTRACT_FLOATS = float_family(0x5c);
constexpr Family MULTIPLY_FLOATS = float_family(0x59);
constexpr Family COMPARE_FLOATS = float_family(0xc2);
constexpr int IS_UNEQUAL = 4;
constexpr Family ROUND = {.dwords = op_3a(0x08), .qwords = op_3a(0x09)};
constexpr Family ADD_PRODUCT = {.dwords = op_38(0xb8), .qwords = op_38(0xb8, true)};
constexpr Op DWORDS_TO_FLOATS = op_0f(0x5b, NO_PREFIX);
constexpr Op DWORDS_TO_DOUBLES = op_0f(0xe6, PF3);
constexpr Op FLOATS_TO_DOUBLES = op_0f(0x5a, NO_PREFIX);
constexpr Op DOUBLES_TO_FLOATS = op_0f(0x5a);
constexpr Op HALVES_TO_FLOATS = op_38(0x13);
constexpr Op FLOATS_TO_HALVES = op_into_rm(0x1d);
constexpr Op DOUBLES_TO_DWORDS = op_0f(0xe6, PF2);
constexpr Op TRUNCATE_DOUBLES = op_0f(0xe6);
constexpr Op TRUNCATE_FLOATS = op_0f(0x5b, PF3);
constexpr Op FLOATS_TO_DWORDS = op_0f(0x5b);
constexpr Family GATHER = {.dwords = op_38(0x90), .qwords = op_38(0x91, true)};
// Bits of the immediate of ROUND and FLOATS_TO_HALVES.
constexpr int ROUND_DOWN = 1, ROUND_AS_MXCSR = 4, ROUND_QUIETLY = 8;

// General registers. The loads extend with zeros. Only the last three change the flags.
constexpr BySize<GeneralOp> LOAD_GENERAL = {{M0F, 0xb6, 4}, {M0F, 0xb7, 4}, {ONE_BYTE, 0x8b, 4}, {ONE_BYTE, 0x8b, 8}};
constexpr BySize<GeneralOp> STORE_GENERAL = {
    {ONE_BYTE, 0x88, 1}, {ONE_BYTE, 0x89, 2}, {ONE_BYTE, 0x89, 4}, {ONE_BYTE, 0x89, 8}};
constexpr GeneralOp LOAD_SIGNED_DWORD = {ONE_BYTE, 0x63, 8};
constexpr GeneralOp LOAD_ADDRESS = {ONE_BYTE, 0x8d, 8};
constexpr BySize<Op> ROTATE_GENERAL = {.dwords = {M0F3A, PF2, 0xf0, false, XMM},
                                       .qwords = {M0F3A, PF2, 0xf0, true, XMM}};
constexpr Op EXTRACT_BITS = {M0F38, PF3, 0xf5, true, XMM};
constexpr GeneralOp TEST_GENERAL = {ONE_BYTE, 0x85, 8};
constexpr GeneralOp FIND_LOWEST_BIT = {M0F, 0xbc, 8};
constexpr Op CLEAR_LOWEST_BIT = {M0F38, NO_PREFIX, 0xf3, true, XMM, 1};

}  // namespace vector
