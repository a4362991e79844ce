/* Work that the compiler and the C library vectorise, and that depends on nothing outside the program. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIZE = 4001 };

static _Alignas(4096) unsigned numbers[SIZE], copies[SIZE];
static _Alignas(4096) char text[SIZE];

int main(void)
{
    unsigned sum = 0;
    for (int round = 1; round < 50; round++) {
        for (int i = 0; i < SIZE; i++)
            numbers[i] = numbers[i] * numbers[i] + (i > round * 70 ? i : round);
        memcpy(copies + round, numbers, round * 79);
        memset(text, 'a' + round % 26, round * 61);
        sum += copies[round + 3] + strlen(text + round) + !strchr(text, 'q');
    }
    char letters[] = {'a' + sum % 26, 'a' + sum / 26 % 26, 'a' + sum / 676 % 26};
    return write(STDOUT_FILENO, letters, sizeof letters) < 0;
}
