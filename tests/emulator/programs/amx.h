#pragma GCC target("amx-tile,amx-int8")
#include <immintrin.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline long ask_for_amx(void)
{
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA);
}

struct tile_shapes {
    uint8_t palette, start_row, reserved[14];
    uint16_t bytes_per_row[16];
    uint8_t rows[16];
};

static inline struct tile_shapes configure_tiles(int rows)
{
    struct tile_shapes shapes = {.palette = 1, .bytes_per_row = {64, 64, 64}, .rows = {rows, rows, 16}};
    __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
    return shapes;
}
