/* `tiles amx` runs AMX on seeded tiles of many shapes; `tiles scalar` works out what that must print.
 * `tiles amx odd` also has infinities and NaNs, and an MXCSR that tiles must ignore. */
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TRIALS = 40, PAGE = 4096, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18, FLUSH_DENORMALS = 0x8040 };
enum { ROUND_UP_AND_TRAP = 0x4000 };
enum { SSD, SUD, USD, UUD, BF16, FP16, REAL, IMAGINARY, OPERATIONS };
static const char *const NAMES[] = {"TDPBSSD",   "TDPBSUD",   "TDPBUSD",      "TDPBUUD",
                                    "TDPBF16PS", "TDPFP16PS", "TCMMRLFP16PS", "TCMMIMFP16PS"};

typedef union {
    uint32_t bits;
    float single;
    uint16_t half[2];
    uint8_t byte[4];
} cell;
typedef cell tile[16][16];

struct shapes {
    uint8_t palette, start_row, reserved[14];
    uint16_t bytes_per_row[16];
    uint8_t rows[16];
};

static tile a, b, c;
static int rows, columns, depth, on_amx, has_odd_inputs;

static uint32_t seeded(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 32;
}

/* Odd trials have numbers of like size, so that each rounding shows; the others have denormals too. */
static void fill(tile cells, int operation, int trial)
{
    uint32_t keep = operation == BF16 || cells == c ? 0x81FF81FF : 0x8FFF8FFF;
    uint32_t ordinary = operation == BF16 || cells == c ? 0x3E003E00 : 0x30003000;
    for (int at = 0; at < 256; at++) {
        uint32_t bits = seeded();
        int tiny = trial % 2 == 0 && (cells != b || seeded() % 8 == 0);
        cells[at / 16][at % 16].bits = operation < BF16 ? bits : (bits & keep) | (tiny ? 0 : ordinary);
    }
    if (has_odd_inputs && trial % 4 < 2)
        cells[0][seeded() % 2].bits = seeded() % 2 ? 0x7F807C00 : seeded() | 0x7FC07E00;
}

static float widen(int operation, uint16_t half)
{
    return operation == BF16 ? (cell){.bits = (uint32_t)half << 16}.single : _cvtsh_ss(half);
}

static void add_integers(int operation, int row, int column)
{
    for (int step = 0; step < 4 * depth; step++) {
        uint8_t x = a[row][step / 4].byte[step % 4], y = b[step / 4][column].byte[step % 4];
        c[row][column].bits += (operation <= SUD ? (int8_t)x : x) * (operation % 2 == 0 ? (int8_t)y : y);
    }
}

/* Intel's manual sums the even and the odd products apart. */
static void add_floats(int operation, int row, int column)
{
    float sums[2] = {0, 0};
    for (int step = 0; step < depth; step++)
        for (int odd = 0; odd < 2; odd++) {
            float x = widen(operation, a[row][step].half[odd ^ (operation == IMAGINARY)]);
            float y = widen(operation, b[step][column].half[odd]);
            sums[odd] = fmaf(odd && operation == REAL ? -x : x, y, sums[odd]);
        }
    c[row][column].single += sums[0] + sums[1];
}

static void multiply_in_scalars(int operation)
{
    _mm_setcsr(_mm_getcsr() | FLUSH_DENORMALS);
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            (operation < BF16 ? add_integers : add_floats)(operation, row, column);
}

static void print(const char *name, const void *bytes, size_t size)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (size_t at = 0; at < size; at++)
        hash = (hash ^ ((const uint8_t *)bytes)[at]) * 0x100000001B3;
    printf("%s %dx%dx%d %016lx\n", name, rows, columns, depth, hash);
}

#define TILES(...) __asm__ volatile(__VA_ARGS__ : "memory")
#define MOVE(text, cells, stride) TILES(text : : "r"(cells), "r"((long)(stride)))
#define PRODUCT(operation, name) case operation: TILES(name " %%tmm7, %%tmm3, %%tmm1" : :); break

static void multiply_on_tiles(int operation)
{
    MOVE("tileloadd (%0,%1), %%tmm1", c, 64);
    MOVE("tileloadd (%0,%1,4), %%tmm3", a, 16);
    MOVE("tileloaddt1 (%0,%1), %%tmm7", b, 64);
    switch (operation) {
        PRODUCT(SSD, "tdpbssd");
        PRODUCT(SUD, "tdpbsud");
        PRODUCT(USD, "tdpbusd");
        PRODUCT(UUD, "tdpbuud");
        PRODUCT(BF16, "tdpbf16ps");
        PRODUCT(FP16, "tdpfp16ps");
        PRODUCT(REAL, "tcmmrlfp16ps");
        PRODUCT(IMAGINARY, "tcmmimfp16ps");
    }
    /* Rows may lie anywhere: these are misaligned, and one crosses a page. */
    static _Alignas(PAGE) char odd_place[2 * PAGE];
    MOVE("tilestored %%tmm1, (%0,%1); tilezero %%tmm1; tileloadd (%0,%1), %%tmm1", odd_place + PAGE - 33, 64);
    MOVE("tilestored %%tmm1, (%0,%1)", c, 64);
}

static void configure(void)
{
    struct shapes wanted = {.palette = 1, .bytes_per_row = {[1] = 4 * columns, [3] = 4 * depth, [7] = 4 * columns},
                            .rows = {[1] = rows, [3] = rows, [7] = depth}};
    struct shapes stored = wanted;
    if (on_amx) {
        memset(&stored, 0xFF, sizeof stored);
        TILES("ldtilecfg %1; sttilecfg %0" : "=m"(stored) : "m"(wanted));
    }
    print("LDTILECFG,STTILECFG", &stored, sizeof stored);
}

/* Each row has a new page, so the moves fault and resume, and the kernel handles live tiles. */
static void move_across_page_faults(void)
{
    char *pages = mmap(0, 32 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(pages, c, 64);
    if (on_amx) {
        MOVE("tileloadd (%0,%1), %%tmm1", pages, PAGE);
        MOVE("tileloaddt1 (%0,%1), %%tmm3", a, 64);
        usleep(100);
        MOVE("tilestored %%tmm3, (%0,%1)", pages + 16 * PAGE, PAGE);
        MOVE("tilestored %%tmm1, (%0,%1)", c, 64);
    }
    for (int row = 0; row < 16; row++) {
        char *stored = pages + (16 + row) * PAGE;
        if (!on_amx && row < rows) {
            memcpy(stored, a[row], 4 * depth);
            memcpy(c[row], pages + row * PAGE, 4 * columns);
        }
        memcpy(b[row], stored, 64);
    }
    munmap(pages, 32 * PAGE);
    print("TILELOADD", c, sizeof c);
    print("TILELOADDT1,TILESTORED", b, sizeof b);
}

/* With no index in the address, every row is at the same place. */
static void move_without_stride(void)
{
    if (on_amx) {
        MOVE("tileloadd (%0), %%tmm1; tilestored %%tmm1, (%0,%1)", c, 64);
        MOVE("tileloadd (%0,%1), %%tmm3; tilestored %%tmm3, (%0)", a, 64);
    }
    for (int row = 1; !on_amx && row < rows; row++) {
        memcpy(c[row], c[0], 4 * columns);
        memcpy(a[0], a[row], 4 * depth);
    }
    print("TILELOADD", c, sizeof c);
    print("TILESTORED", a, sizeof a);
}

static void clear(void)
{
    struct shapes released = {0};
    if (on_amx) {
        memset(&released, 0xFF, sizeof released);
        MOVE("tilezero %%tmm3; tilestored %%tmm3, (%0,%1)", a, 64);
        TILES("tilerelease; sttilecfg %0" : "=m"(released) :);
    }
    for (int row = 0; !on_amx && row < rows; row++)
        memset(a[row], 0, 4 * depth);
    print("TILEZERO", a, sizeof a);
    print("TILERELEASE", &released, sizeof released);
}

int main(int count, char **words)
{
    on_amx = count > 1 && !strcmp(words[1], "amx");
    if ((has_odd_inputs = count > 2))
        _mm_setcsr(ROUND_UP_AND_TRAP);
    if (on_amx && syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA)) {
        perror("tiles");
        return 1;
    }
    for (int trial = 0; trial < TRIALS; trial++) {
        rows = columns = depth = 16;
        if (trial >= 4)
            rows = 1 + seeded() % 16, columns = 1 + seeded() % 16, depth = 1 + seeded() % 16;
        configure();
        for (int operation = 0; operation < OPERATIONS; operation++) {
            fill(a, operation, trial), fill(b, operation, trial), fill(c, operation, trial);
            (on_amx ? multiply_on_tiles : multiply_in_scalars)(operation);
            print(NAMES[operation], c, sizeof c);
        }
        move_without_stride();
        move_across_page_faults();
        clear();
    }
}
