/* Print the number of processors in a core and in the package, by each topology leaf of CPUID that the chip has. */
#include <cpuid.h>
#include <stdio.h>

int main(void)
{
    const unsigned leaves[] = {0x0B, 0x1F};
    for (int at = 0; at < 2 && leaves[at] <= __get_cpuid_max(0, 0); at++)
        for (int level = 0; level < 2; level++) {
            unsigned eax, ebx, ecx, edx;
            __cpuid_count(leaves[at], level, eax, ebx, ecx, edx);
            printf("%u\n", ebx & 0xFFFF);
        }
}
