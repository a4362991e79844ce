// The integer tile products, in AVX2.
#include "vector/vector.h"

#include "engine/handler.h"

template <bool IS_SIGNED> static __m256i even_bytes(__m256i all)
{
    return IS_SIGNED ? _mm256_srai_epi16(_mm256_slli_epi16(all, 8), 8) : _mm256_and_si256(all, _mm256_set1_epi16(0xff));
}

template <bool IS_SIGNED> static __m256i odd_bytes(__m256i all)
{
    return IS_SIGNED ? _mm256_srai_epi16(all, 8) : _mm256_srli_epi16(all, 8);
}

// TDPB[SU][SU]D in AVX2. Bochs's handler multiplies byte by byte.
template <bool IS_A_SIGNED, bool IS_B_SIGNED> static void multiply_tiles(bxInstruction_c *i)
{
    BX_CPU_C::check_tiles(i, i->dst(), i->src1(), i->src2());
    AMX &amx = *bx_cpu.amx;
    AMX::TILE &c = amx.tile[i->dst()];
    u32 rows = amx.tile_num_rows(i->dst()), depth = amx.tile_num_rows(i->src2());
    auto *a = (__m256i *)&amx.tile[i->src1()], *b = (__m256i *)&amx.tile[i->src2()];
    __m256i b_even[32], b_odd[32], a_even[32], a_odd[32];
    for (u32 k = 0; k < 32; k++) {
        b_even[k] = even_bytes<IS_B_SIGNED>(b[k]), b_odd[k] = odd_bytes<IS_B_SIGNED>(b[k]);
        a_even[k] = even_bytes<IS_A_SIGNED>(a[k]), a_odd[k] = odd_bytes<IS_A_SIGNED>(a[k]);
    }
    for (u32 m = 0; m < rows; m++) {
        auto *row = (__m256i *)&c.row[m];
        __m256i low = row[0], high = row[1];
        for (u32 k = 0; k < depth; k++) {
            __m256i even = _mm256_set1_epi32(((int *)a_even)[16 * m + k]), odd = _mm256_set1_epi32(((int *)a_odd)[16 * m + k]);
            low = _mm256_add_epi32(low, _mm256_add_epi32(_mm256_madd_epi16(even, b_even[2 * k]), _mm256_madd_epi16(odd, b_odd[2 * k])));
            high = _mm256_add_epi32(high, _mm256_add_epi32(_mm256_madd_epi16(even, b_even[2 * k + 1]), _mm256_madd_epi16(odd, b_odd[2 * k + 1])));
        }
        row[0] = low, row[1] = high;
        c.zero_upper_row_data32(m, amx.tile_dword_elements_per_row(i->dst()));
    }
    amx.set_tile_used(i->dst());
    c.clear_upper_rows(rows);
    amx.restart();
    BX_NEXT_INSTR(i);
}

bool vector::assign_handler(bxInstruction_c &bx)
{
    switch (bx.getIaOpcode()) {
    case BX_IA_TDPBSSD_TnnnTrmTreg: return (bx.execute1 = multiply_tiles<true, true>);
    case BX_IA_TDPBSUD_TnnnTrmTreg: return (bx.execute1 = multiply_tiles<true, false>);
    case BX_IA_TDPBUSD_TnnnTrmTreg: return (bx.execute1 = multiply_tiles<false, true>);
    case BX_IA_TDPBUUD_TnnnTrmTreg: return (bx.execute1 = multiply_tiles<false, false>);
    }
    return false;
}
