/* Makes the mistake that its argument names, beside a sleeping thread whose stack holds the only pointer to a block. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sem_t is_holding;
static int shared;
static char *volatile block;

static void *hold(void *unused)
{
    void *volatile held = malloc(99);
    sem_post(&is_holding);
    pause();
    return held;
}

static void *add(void *unused)
{
    shared++;
    return unused;
}

static void *leak(void *unused)
{
    block = malloc(77);
    block = NULL;
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t holder, other;
    __asm__ volatile("vpabsq %zmm1, %zmm2");
    sem_init(&is_holding, 0, 0);
    pthread_create(&holder, NULL, hold, NULL);
    sem_wait(&is_holding);
    pthread_create(&other, NULL, strcmp(arguments[1], "leak") ? add : leak, NULL);
    if (!strcmp(arguments[1], "race")) {
        usleep(100000);
        shared++;
    }
    pthread_join(other, NULL);
    if (!strcmp(arguments[1], "overflow")) {
        block = malloc(8);
        block[8] = 1;
    }
}
