// With `bad`, each kernel leaves a heap block by a few bytes. With `good`, the same kernels stay inside or are safe.
#include <immintrin.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#define KERNEL extern "C" __attribute__((noipa))

static volatile __m512i wide;
static volatile __m256i sink;

KERNEL void load(char *at) { sink = _mm256_loadu_si256((__m256i *)at); }
KERNEL void load_aligned_by_luck(char *at) { sink = _mm256_loadu_si256((__m256i *)at); }
KERNEL void load_before(char *at) { sink = _mm256_loadu_si256((__m256i *)at); }
KERNEL void load_a_vector_too_many(char *at) { sink = _mm256_load_si256((__m256i *)at); }
KERNEL void load_after_realloc(char *at) { sink = _mm256_loadu_si256((__m256i *)at); }
KERNEL void store(char *at) { _mm_storeu_si128((__m128i *)at, _mm_setzero_si128()); }
KERNEL void store_aligned(char *at) { _mm512_store_si512(at, _mm512_setzero_si512()); }
KERNEL void store_in_a_large_block(char *at) { _mm256_storeu_si256((__m256i *)at, _mm256_setzero_si256()); }
KERNEL void masked_load(char *at, int words) { wide = _mm512_maskz_loadu_epi16((1u << words) - 1, at); }
KERNEL void masked_store(char *at, int bytes) { _mm512_mask_storeu_epi8(at, (1ul << bytes) - 1, wide); }
KERNEL void compress(char *at, int mask) { _mm512_mask_compressstoreu_epi32(at, mask, wide); }
KERNEL void gather(char *at, int last) { sink = _mm256_i32gather_epi32((int *)at, _mm256_set_epi32(last, 0, 0, 0, 0, 0, 0, 0), 1); }
KERNEL void scatter(char *at, int last) { _mm512_mask_i32scatter_epi32(at, 0x8000, _mm512_set1_epi32(last), wide, 1); }

KERNEL void sign_masked_store(char *at, int count)
{
    _mm256_maskstore_epi32((int *)at, _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_set_epi32(7, 6, 5, 4, 3, 2, 1, 0)), sink);
}

KERNEL void load_tile(char *at)
{
    static const unsigned char shape[64] = {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 12, 0, 0, 0, 0, 0, 0, 0, 0,
                                            0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3};
    _tile_loadconfig(shape);
    _tile_loadd(0, at, 20);
    _tile_release();
}

// These three read outside their text in the ways that cannot reach another page.
KERNEL void scan_aligned(char *text, size_t size)
{
    for (char *at = (char *)((uintptr_t)text & -32); at < text + size; at += 32)
        sink = _mm256_loadu_si256((__m256i *)at);
}

KERNEL void scan_aligned_groups(char *text, size_t size)
{
    for (__m256i *at = (__m256i *)((uintptr_t)text & -128); (char *)at < text + size; at += 4)
        sink = at[0] ^ at[1] ^ at[2] ^ at[3];
}

KERNEL void load_within_the_page(char *at)
{
    if (((uintptr_t)at & 4095) <= 4096 - 32)
        sink = _mm256_loadu_si256((__m256i *)at);
}

// Returns a block from malloc that happens to start at a multiple of 32.
static char *lucky_block(size_t size)
{
    for (size_t other = 1;; other += 16) {
        char *block = (char *)calloc(1, size);
        sink[0] = (long)malloc(other);
        if ((uintptr_t)block % 32 == 0)
            return block;
    }
}

int main(int, char **arguments)
{
    constexpr int ASK_FOR_STATE = 0x1023, TILES = 18;
    int lack = !strcmp(arguments[1], "bad");
    syscall(SYS_arch_prctl, ASK_FOR_STATE, TILES);
    load((char *)malloc(35 - lack) + 3);
    load_aligned_by_luck(lucky_block(32 - 5 * lack));
    load_before(new char[200] - lack);
    load_a_vector_too_many(lucky_block(33 - lack) + 32);
    load_after_realloc((char *)realloc(malloc(100), 37 - lack) + 5);
    store((char *)calloc(4, 5 - lack) + 4);
    store_aligned(new (std::align_val_t(64)) char[64]);
    void *aligned;
    if (posix_memalign(&aligned, 64, 64 - lack))
        return 1;
    store_aligned((char *)aligned);
    store_in_a_large_block((char *)malloc(1 << 20) + (1 << 20) - 32 + lack);
    masked_load((char *)malloc(11) + 1, 5 + lack);
    masked_store((char *)aligned_alloc(64, 10), 10 + lack);
    compress((char *)malloc(8), 0x8100 + lack);
    sign_masked_store((char *)malloc(12), 3 + lack);
    gather((char *)malloc(101), 97 + lack);
    scatter((char *)malloc(101), 97 + lack);
    load_tile((char *)malloc(53 - lack) + 1);

    for (size_t size = 1; size < 300; size++) {
        char *text = (char *)malloc(size);
        scan_aligned(text, size);
        scan_aligned_groups(text, size);
        load_within_the_page(text + size - 1);
        if (size % 3)
            free(text);
    }
    char *roomy = (char *)malloc(1);
    store(roomy + malloc_usable_size(roomy) - 16);
    // The marks of a freed block must not linger in the middle of the one that takes its place.
    char *first = (char *)malloc(2000), *second = (char *)malloc(2000);
    store(first), store(second), free(first), free(second);
    char *both = (char *)malloc(4000);
    for (int offset = 0; offset <= 4000 - 16; offset++)
        store(both + offset);
}
