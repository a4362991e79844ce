/* Ways to meet an instruction that the chip refuses. The argument picks one. */
#include "amx.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

static sigjmp_buf recovery;

static void recover(int number)
{
    siglongjmp(recovery, number);
}

/* As Python's faulthandler does. */
static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void *in_thread(void *unused)
{
    __asm__ volatile("vpdpbusd %zmm1, %zmm2, %zmm3");
    return unused;
}

int main(int count, char **arguments)
{
    const char *way = arguments[count - 1];
    pthread_t thread;
    if (!strcmp(way, "avx512")) {
        __asm__ volatile("vaddps %zmm1, %zmm2, %zmm3");
    } else if (!strcmp(way, "thread")) {
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(way, "raised-again")) {
        signal(SIGILL, raise_again);
        __asm__ volatile("vpternlogd $1, %zmm1, %zmm2, %zmm3");
    } else if (!strcmp(way, "handled")) {
        signal(SIGILL, recover);
        if (!sigsetjmp(recovery, 1))
            __asm__ volatile("vmulpd %zmm1, %zmm2, %zmm3");
    } else if (!strcmp(way, "trap")) {
        __builtin_trap();
    } else if (!strcmp(way, "sent")) {
        raise(SIGILL);
    } else if (!strcmp(way, "amx-unasked")) {
        configure_tiles(16);
        _tile_dpbusd(0, 1, 2);
    }
}
