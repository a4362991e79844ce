/* Three threads, each with its own tile shapes, give up the CPU between loading tiles and using them. */
#include "amx.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, ROUNDS = 8 };

static int widen(uint8_t byte, int is_signed)
{
    return is_signed ? (int8_t)byte : byte;
}

static long count_wrong(int rows, uint8_t a[16][64], uint8_t b[16][64], int32_t c[16][16], int signs)
{
    long wrong = 0;
    for (int m = 0; m < rows; m++) {
        for (int n = 0; n < 16; n++) {
            int32_t sum = 0;
            for (int k = 0; k < 64; k++)
                sum += widen(a[m][k], signs & 2) * widen(b[k / 4][n * 4 + k % 4], signs & 1);
            wrong += sum != c[m][n];
        }
    }
    return wrong;
}

static void multiply(int signs)
{
    switch (signs) {
    case 0: _tile_dpbuud(0, 1, 2); break;
    case 1: _tile_dpbusd(0, 1, 2); break;
    case 2: _tile_dpbsud(0, 1, 2); break;
    default: _tile_dpbssd(0, 1, 2);
    }
}

static void *work(void *index)
{
    unsigned seed = (long)index;
    int rows = 16 - 3 * seed;
    struct tile_shapes shapes = configure_tiles(rows), stored;
    long wrong = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t a[16][64], b[16][64];
        int32_t c[16][16];
        for (int i = 0; i < 16 * 64; i++)
            a[i / 64][i % 64] = rand_r(&seed), b[i / 64][i % 64] = rand_r(&seed);
        __asm__ volatile("" : : "r"(a), "r"(b) : "memory");
        _tile_zero(0);
        _tile_loadd(1, a, 64);
        _tile_loadd(2, b, 64);
        usleep(5000);
        multiply(round % 4);
        usleep(5000);
        _tile_stored(0, c, 64);
        wrong += count_wrong(rows, a, b, c, round % 4);
    }
    __asm__ volatile("sttilecfg %0" : "=m"(stored));
    return (void *)(wrong + (memcmp(&shapes, &stored, sizeof shapes) != 0));
}

int main(void)
{
    if (ask_for_amx() != 0)
        return 1;
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++) {
        void *wrong;
        pthread_join(threads[i], &wrong);
        printf("%ld wrong\n", (long)wrong);
    }
}
