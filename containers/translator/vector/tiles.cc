// Handlers for the tile products, loads and stores of AMX, in AVX2. Bochs's own multiply one element at a time.
#include "engine/handler.h"
#include "vector/vector.h"

namespace vector {
namespace {

constexpr int ROWS = 16;

// A tile's rows as dwords, or as two vectors each. Whatever lies outside a tile's shape is zero.
union Matrix {
    int dwords[ROWS][16];
    float floats[ROWS][16];
    __m256i halves[ROWS][2];
};

// An operand holds pairs or fours of small numbers. They are widened into two matrices, which are multiplied apart.
struct Widened {
    Matrix parts[2];
};
using Widen = __m256i (*)(__m256i);

Matrix &tile(int number) { return (Matrix &)this_thread()->amx.tile[number]; }

template <Widen FIRST, Widen SECOND> void widen(Widened &to, const Matrix &from)
{
    for (int row = 0; row < ROWS; row++)
        for (int half = 0; half < 2; half++) {
            to.parts[0].halves[row][half] = FIRST(from.halves[row][half]);
            to.parts[1].halves[row][half] = SECOND(from.halves[row][half]);
        }
}

// Zeroes what is outside the destination's shape, and does what else Bochs does after a product.
void finish_product(bxInstruction_c *i)
{
    AMX &amx = this_thread()->amx;
    amx.tile[i->dst()].zero_out_of_range_columns(amx.tile_dword_elements_per_row(i->dst()));
    amx.tile[i->dst()].clear_upper_rows(amx.tile_num_rows(i->dst()));
    amx.set_tile_used(i->dst());
    amx.restart();
}

// Calls `add(sum, left, right)` for each term of two rows of the product, and then `finish` for each vector of them.
// Eight independent sums are enough to keep the host's multipliers busy.
void multiply(bxInstruction_c *i, const Widened &left, const Widened &right, auto add, auto finish)
{
    const AMX &amx = this_thread()->amx;
    int rows = amx.tile_num_rows(i->dst()), depth = amx.tile_num_rows(i->src2());
    for (int row = 0; row < rows; row += 2) {
        __m256i sums[2][2][2] = {};
        for (int k = 0; k < depth; k++)
#pragma GCC unroll 8
            for (int term = 0; term < 8; term++) {
                int part = term >> 2, next = term >> 1 & 1, half = term & 1;
                __m256i spread = _mm256_set1_epi32(left.parts[part].dwords[row + next][k]);
                add(sums[next][half][part], spread, right.parts[part].halves[k][half]);
            }
#pragma GCC unroll 4
        for (int term = 0; term < 4; term++)
            finish(row + term / 2, term % 2, sums[term / 2][term % 2][0], sums[term / 2][term % 2][1]);
    }
}

template <bool IS_SIGNED> __m256i even_bytes(__m256i all)
{
    return IS_SIGNED ? _mm256_srai_epi16(_mm256_slli_epi16(all, 8), 8) : all & _mm256_set1_epi16(0xff);
}

template <bool IS_SIGNED> __m256i odd_bytes(__m256i all)
{
    return IS_SIGNED ? _mm256_srai_epi16(all, 8) : _mm256_srli_epi16(all, 8);
}

template <bool IS_LEFT_SIGNED, bool IS_RIGHT_SIGNED> void multiply_bytes(bxInstruction_c *i)
{
    BX_CPU_C::check_tiles(i, i->dst(), i->src1(), i->src2());
    Widened left, right;
    widen<even_bytes<IS_LEFT_SIGNED>, odd_bytes<IS_LEFT_SIGNED>>(left, tile(i->src1()));
    widen<even_bytes<IS_RIGHT_SIGNED>, odd_bytes<IS_RIGHT_SIGNED>>(right, tile(i->src2()));
    Matrix &result = tile(i->dst());
    multiply(
        i, left, right,
        [](__m256i &sum, __m256i a, __m256i b) { sum = _mm256_add_epi32(sum, _mm256_madd_epi16(a, b)); },
        [&](int row, int half, __m256i even, __m256i odd) {
            result.halves[row][half] = _mm256_add_epi32(result.halves[row][half], _mm256_add_epi32(even, odd));
        });
    finish_product(i);
    BX_NEXT_INSTR(i);
}

__m256i even_bf16(__m256i all) { return _mm256_slli_epi32(all, 16); }
__m256i odd_bf16(__m256i all) { return all & _mm256_set1_epi32(0xffff0000); }

__m256i odd_fp16(__m256i all)
{
    __m256i words = _mm256_srli_epi32(all, 16);
    return (__m256i)_mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
}

__m256i even_fp16(__m256i all) { return odd_fp16(_mm256_slli_epi32(all, 16)); }
__m256i negated_odd_fp16(__m256i all) { return odd_fp16(all) ^ _mm256_set1_epi32(0x80000000); }

// Returns false, with the destination unchanged, if the result has a NaN: which one it is depends on Bochs's order.
// It is not inlined, so that none of its arithmetic can move across the caller's changes of MXCSR.
template <Widen LEFT_FIRST, Widen LEFT_SECOND, Widen RIGHT_FIRST, Widen RIGHT_SECOND>
__attribute__((noipa)) bool try_floats(bxInstruction_c *i)
{
    Widened left, right;
    widen<LEFT_FIRST, LEFT_SECOND>(left, tile(i->src1()));
    widen<RIGHT_FIRST, RIGHT_SECOND>(right, tile(i->src2()));
    Matrix &destination = tile(i->dst()), result;
    __m256 has_nan = {};
    multiply(
        i, left, right,
        [](__m256i &sum, __m256i a, __m256i b) { sum = (__m256i)_mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)sum); },
        [&](int row, int half, __m256i even, __m256i odd) {
            __m256 sum = (__m256)destination.halves[row][half] + ((__m256)even + (__m256)odd);
            result.halves[row][half] = (__m256i)sum;
            has_nan = _mm256_or_ps(has_nan, _mm256_cmp_ps(sum, sum, _CMP_UNORD_Q));
        });
    if (_mm256_movemask_ps(has_nan))
        return false;
    for (u32 row = 0; row < this_thread()->amx.tile_num_rows(i->dst()); row++)
        for (int half = 0; half < 2; half++)
            destination.halves[row][half] = result.halves[row][half];
    return true;
}

// Tile arithmetic rounds to nearest, flushes denormals and raises no exception, whatever the program's MXCSR says.
template <Widen... WIDEN> void multiply_floats(bxInstruction_c *i)
{
    constexpr u32 FLUSHING_AND_MASKED = 0x9fc0;
    BX_CPU_C::check_tiles(i, i->dst(), i->src1(), i->src2());
    u32 mxcsr = _mm_getcsr();
    _mm_setcsr(FLUSHING_AND_MASKED);
    bool is_done = try_floats<WIDEN...>(i);
    _mm_setcsr(mxcsr);
    if (!is_done)
        return BxOpcodesTable[i->getIaOpcode()].execute2(i);
    finish_product(i);
    BX_NEXT_INSTR(i);
}

// A load or a store of whole rows. Bochs's handler takes the other shapes, and starts again after a fault.
template <bool LOADS> void move_rows(bxInstruction_c *i)
{
    AMX &amx = this_thread()->amx;
    int number = LOADS ? i->dst() : i->src();
    bool is_flat = i->as64L() && i->seg() < BX_SEG_REG_FS && i->sibIndex() != BX_NIL_REGISTER;
    if (!is_flat || amx.start_row || number >= BX_TILE_REGISTERS || amx.tile_bytes_per_row(number) != ZMM)
        return BxOpcodesTable[i->getIaOpcode()].execute1(i);
    BX_CPU_C::check_tile(i, number);
    u64 address = BX_READ_64BIT_REG(i->sibBase()) + i->displ32s();
    u64 stride = i->sibIndex() == rsp ? 0 : BX_READ_64BIT_REG(i->sibIndex()) << i->sibScale();
    u32 rows = amx.tile_num_rows(number);
    Matrix &own = tile(number);
    if (LOADS) {
        amx.set_tile_used(number);
        amx.tile[number].clear_upper_rows(rows);
    }
    for (u32 row = 0; row < rows; row++, address += stride) {
        amx.start_row = row;
        // A fault must find the number of its own row, and all the rows before it done.
        asm volatile("" : : : "memory");
        auto *memory = (__m256i *)address;
        if (LOADS) {
            __m256i low = _mm256_loadu_si256(memory), high = _mm256_loadu_si256(memory + 1);
            own.halves[row][0] = low;
            own.halves[row][1] = high;
        } else if (address % PAGE + ZMM > PAGE) {
            BX_CPU_C::write_linear_zmmword(i->seg(), address, &amx.tile[number].row[row]);
        } else {
            _mm256_storeu_si256(memory, own.halves[row][0]);
            _mm256_storeu_si256(memory + 1, own.halves[row][1]);
        }
        asm volatile("" : : : "memory");
    }
    amx.restart();
    BX_NEXT_INSTR(i);
}

constexpr struct {
    u32 opcode;
    BxExecutePtr_tR handler;
} HANDLERS[] = {
    {BX_IA_TILELOADD_TnnnMdq, move_rows<true>},
    {BX_IA_TILELOADDT1_TnnnMdq, move_rows<true>},
    {BX_IA_TILESTORED_MdqTnnn, move_rows<false>},
    {BX_IA_TDPBSSD_TnnnTrmTreg, multiply_bytes<true, true>},
    {BX_IA_TDPBSUD_TnnnTrmTreg, multiply_bytes<true, false>},
    {BX_IA_TDPBUSD_TnnnTrmTreg, multiply_bytes<false, true>},
    {BX_IA_TDPBUUD_TnnnTrmTreg, multiply_bytes<false, false>},
    {BX_IA_TDPBF16PS_TnnnTrmTreg, multiply_floats<even_bf16, odd_bf16, even_bf16, odd_bf16>},
    {BX_IA_TDPFP16PS_TnnnTrmTreg, multiply_floats<even_fp16, odd_fp16, even_fp16, odd_fp16>},
    {BX_IA_TCMMRLFP16PS_TnnnTrmTreg, multiply_floats<even_fp16, negated_odd_fp16, even_fp16, odd_fp16>},
    {BX_IA_TCMMIMFP16PS_TnnnTrmTreg, multiply_floats<odd_fp16, even_fp16, even_fp16, odd_fp16>},
};

}  // namespace

bool assign_handler(bxInstruction_c &bx)
{
    for (auto [opcode, handler] : HANDLERS)
        if (bx.getIaOpcode() == opcode) {
            bx.execute1 = handler;
            return true;
        }
    return false;
}

}  // namespace vector
