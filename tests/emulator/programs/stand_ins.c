/* Instructions that a host may lack, and that no vector form of the conformance suite covers. */
#include "cases.h"

#include <sched.h>
#include <stdint.h>
#include <x86intrin.h>

enum { CARRY = 1, OVERFLOW = 0x800, STATUS = 0x8d5 };

/* Runs an instruction on %0 and %2 with the flags given, and leaves the flags that it made. */
#define WITH_FLAGS(text, first, flags, ...)                                                         \
    __asm__ volatile("lea -128(%%rsp), %%rsp; push %1; popfq;" text "; pushfq; pop %1; lea 128(%%rsp), %%rsp" \
                     : "+r"(first), "+r"(flags) : __VA_ARGS__ : "cc")

#define CHECK_SUM(text, Word, flag, place)                                     \
    do {                                                                       \
        uint64_t sum = first, after = flags;                                   \
        __uint128_t whole = (__uint128_t)(Word)first + (Word)second + !!(flags & flag); \
        WITH_FLAGS(text, sum, after, place(second));                           \
        assert(sum == (Word)whole);                                            \
        assert((after & STATUS) == ((flags & ~flag) | (whole >> 8 * sizeof(Word) ? flag : 0))); \
    } while (0)

static void sums(void)
{
    static const uint64_t VALUES[] = {0, 1, UINT32_MAX, 1ul << 63, UINT64_MAX, 0x123456789abcdef};
    static const uint64_t FLAGS[] = {0, CARRY, OVERFLOW, STATUS};
    static uint64_t second;
    for (int trial = 0; trial < 6 * 6 * 4; trial++) {
        uint64_t first = VALUES[trial % 6], flags = FLAGS[trial / 36];
        second = VALUES[trial / 6 % 6];
        CHECK_SUM("adcx %2, %0", uint64_t, CARRY, "r");
        CHECK_SUM("adcx %2, %k0", uint32_t, CARRY, "m");
        CHECK_SUM("adox %2, %0", uint64_t, OVERFLOW, "m");
        CHECK_SUM("adox %k2, %k0", uint32_t, OVERFLOW, "r");
    }
}

static void seeds(void)
{
    uint64_t word_bits = 0, dword_bits = 0, qword_bits = 0;
    for (int trial = 0; trial < 200; trial++) {
        uint64_t word = 1ul << 32, dword = 1ul << 32, qword = 0, flags = STATUS & ~CARRY;
        __asm__ volatile("rdseed %w0; rdseed %k1" : "+r"(word), "+r"(dword) : : "cc");
        WITH_FLAGS("rdseed %0", qword, flags, );
        assert((flags & STATUS) == (qword ? CARRY : 0));
        word_bits |= word, dword_bits |= dword, qword_bits |= qword;
    }
    assert(word_bits == (1ul << 32 | UINT16_MAX) && dword_bits == UINT32_MAX && qword_bits == UINT64_MAX);
}

static void processor_id(void)
{
    cpu_set_t only = {};
    long processor = sched_getcpu(), id;
    CPU_SET(processor, &only);
    assert(sched_setaffinity(0, sizeof only, &only) == 0);
    __asm__ volatile("rdpid %0" : "=r"(id));
    assert(id % 4096 == processor);
}

static void keys(void)
{
    enum { FORBIDS_LAST_KEY = 1 << 30 };
    unsigned read;
    __asm__ volatile("wrpkru" : : "a"(FORBIDS_LAST_KEY), "c"(0), "d"(0));
    __asm__ volatile("rdpkru" : "=a"(read) : "c"(0) : "edx");
    assert(read == FORBIDS_LAST_KEY);
}

static void cache_lines(void)
{
    static _Alignas(64) char lines[128];
    memset(lines, 1, sizeof lines);
    __asm__ volatile("clflushopt (%0); clwb (%0); clzero" : : "a"(lines + 70) : "memory");
    assert(lines[63] == 1 && lines[64] == 0 && lines[127] == 0);
}

__attribute__((target("sse4a"))) static void fields(void)
{
    static volatile __m128i bits = {0x1122334455667788}, field = {0xabc, 0x0810}, selector = {0x0810};
    assert(_mm_extracti_si64(bits, 16, 8)[0] == 0x6677 && _mm_extract_si64(bits, selector)[0] == 0x6677);
    assert(_mm_inserti_si64(bits, field, 16, 8)[0] == 0x11223344550abc88);
    assert(_mm_insert_si64(bits, field)[0] == 0x11223344550abc88);
    float single[2] = {0, 7};
    double wide[2] = {0, 7};
    __asm__ volatile("movntss %2, %0; movntsd %3, %1" : "+m"(single), "+m"(wide) : "x"(1.5f), "x"(2.5));
    assert(single[0] == 1.5 && single[1] == 7 && wide[0] == 2.5 && wide[1] == 7);
}

int main(int count, char **arguments)
{
    return run_cases((struct named_case[]){
        {"sums", sums}, {"seeds", seeds}, {"processor-id", processor_id}, {"keys", keys},
        {"cache-lines", cache_lines}, {"fields", fields}, {}}, arguments);
}
