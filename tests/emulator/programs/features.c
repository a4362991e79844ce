/* Print which of the features that tell our chips apart are in CPUID, and use one that only some have. */
#include <stdio.h>

#define HAS(name) (__builtin_cpu_supports(name) && printf("%s ", name))

int main(void)
{
    (void)HAS("avx2");
    (void)HAS("avx512f");
    (void)HAS("avxvnni");
    (void)HAS("amx-int8");
    (void)HAS("avxvnniint8");
    (void)HAS("avxvnniint16");
    if (HAS("avxneconvert")) {
        unsigned short bits = 0x4000 | 0x200; /* 3 as a half, 32 as a bfloat16. */
        float half[4], brain[4];
        __asm__("vbcstnesh2ps %1, %%xmm0; vmovups %%xmm0, %0" : "=m"(half) : "m"(bits) : "xmm0");
        __asm__("vbcstnebf162ps %1, %%xmm0; vmovups %%xmm0, %0" : "=m"(brain) : "m"(bits) : "xmm0");
        printf("half=%g bfloat=%g", half[3], brain[3]);
    }
}
