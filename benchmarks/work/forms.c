/* Time the instruction forms of standard input, and print the nanoseconds that each takes.
 *
 * A record has code that runs one form REPEATS times and returns, and the 64 bytes that all its vector operands hold.
 */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "timing.h"

/* forms.py has the same numbers and layout. */
enum { CODE_SIZE = 256, REPEATS = 16, MOST_FORMS = 1 << 15, CALLS = 400, TRIES = 3 };

static struct form {
    uint8_t code[CODE_SIZE], value[64];
} forms[MOST_FORMS];

static _Alignas(4096) uint8_t memory[4096];
static const int32_t indices[2][16] = {{0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15},
                                       {0, 0, 2, 0, 4, 0, 6, 0, 8, 0, 10, 0, 12, 0, 14, 0}};

/* The sources are registers 2 and 3, and the destinations 8 to 15. Registers 4 and 5 have indices of dwords and of
 * qwords, and k1 is the mask. RDI points at the memory operand, and RSI holds the stride of a tile. */
static void call(const void *code, const uint8_t *value, int is_wide)
{
    if (is_wide)
        __asm__ volatile(".irp n,0,2,3,8,9,10,11,12,13,14,15\n vmovups (%0), %%zmm\\n\n .endr\n"
                         "vmovups (%1), %%zmm4; vmovups 64(%1), %%zmm5; kmovq %2, %%k1"
                         :
                         : "r"(value), "r"(indices), "r"(0x7777777777777777));
    else
        __asm__ volatile(".irp n,0,2,3,8,9,10,11,12,13,14,15\n vmovups (%0), %%ymm\\n\n .endr\n"
                         "vmovups (%1), %%ymm4; vmovups 64(%1), %%ymm5"
                         :
                         : "r"(value), "r"(indices));
    __asm__ volatile("mov $3, %%eax; mov $3, %%edx; call *%0"
                     :
                     : "b"(code), "D"(memory + 1024), "S"(64L)
                     : "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "memory");
}

static double time_of(const void *code, const uint8_t *value, int is_wide)
{
    double least = 1;
    for (size_t at = 0; at < sizeof memory; at += 64)
        memcpy(memory + at, value, 64);
    call(code, value, is_wide);
    for (int try = 0; try < TRIES; try++) {
        double start = seconds_on(CLOCK_MONOTONIC);
        for (int round = 0; round < CALLS / TRIES; round++)
            call(code, value, is_wide);
        double seconds = (seconds_on(CLOCK_MONOTONIC) - start) / (CALLS / TRIES);
        least = seconds < least ? seconds : least;
    }
    return least;
}

static void configure_tiles(void)
{
    enum { ASK_FOR_STATE = 0x1023, TILE_DATA = 18 };
    struct {
        uint8_t palette, reserved[15];
        uint16_t bytes_in_row[16];
        uint8_t rows[16];
    } shapes = {.palette = 1, .bytes_in_row = {[0 ... 7] = 64}, .rows = {[0 ... 7] = 16}};
    if (syscall(SYS_arch_prctl, ASK_FOR_STATE, TILE_DATA) == 0)
        __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
}

int main(void)
{
    size_t count = fread(forms, sizeof *forms, MOST_FORMS, stdin);
    struct form *runnable = mmap(0, sizeof forms, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(runnable, forms, count * sizeof *forms);
    mprotect(runnable, sizeof forms, PROT_READ | PROT_EXEC);
    configure_tiles();
    int is_wide = __builtin_cpu_supports("avx512bw");
    /* The first record only returns, and so gives the cost of a call. */
    double empty = time_of(runnable->code, forms->value, is_wide);
    for (size_t at = 1; at < count; at++)
        printf("%.3f\n", (time_of(runnable[at].code, forms[at].value, is_wide) - empty) * 1e9 / REPEATS);
    return 0;
}
