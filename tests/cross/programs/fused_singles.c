/* Prints hashes of the results and flags of fused vector products, on numbers that lie near every kind of edge. */
#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define FUSED __attribute__((noipa)) static Singles

typedef float Singles __attribute__((vector_size(16)));
typedef uint32_t Words __attribute__((vector_size(16)));

FUSED add(Singles a, Singles b, Singles c) { return a * b + c; }
FUSED subtract(Singles a, Singles b, Singles c) { return a * b - c; }
FUSED negated_add(Singles a, Singles b, Singles c) { return -(a * b + c); }
FUSED negated_subtract(Singles a, Singles b, Singles c) { return -(a * b - c); }

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define ONE_OF(array) (array)[rand() % COUNT(array)]

/* Every lane has it, so that the flags are those of one product. Few bits make sums that are exact, or nearly halfway. */
static Singles number(void)
{
    const uint32_t exponents[] = { 0, 1, 63, 64, 67, 103, 126, 127, 127, 127, 127, 128, 151, 190, 191, 254, 255 };
    const uint32_t fractions[] = { 0, 0, 1, 1 << 11, 1 << 11, 1 << 22, 0x7fffff, 0x7ffffe, rand() & 0x7fffff };
    uint32_t bits = (uint32_t)rand() % 2 << 31;

    bits |= ONE_OF(exponents) << 23;
    bits |= ONE_OF(fractions);
    return (Singles)(Words){ bits, bits, bits, bits };
}

int main(void)
{
    Singles (*const products[])(Singles, Singles, Singles) = { add, subtract, negated_add, negated_subtract };
    const int roundings[] = { FE_TONEAREST, FE_TONEAREST, FE_TONEAREST, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO };

    for (size_t i = 0; i < COUNT(roundings) * COUNT(products); i++) {
        uint64_t hash = 0;
        fesetround(roundings[i / COUNT(products)]);
        for (int round = 0; round < 4000; round++) {
            Singles a = number(), b = number(), c = number();
            feclearexcept(FE_ALL_EXCEPT);
            Words result = (Words)products[i % COUNT(products)](a, b, c);
            hash = (hash * 31 + result[0]) * 31 + fetestexcept(FE_ALL_EXCEPT);
        }
        printf("%zu %016llx\n", i, (unsigned long long)hash);
    }
}
