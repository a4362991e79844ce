/* Do scalar work, or a matrix product that the compiler vectorises for whichever architecture it builds for. */
#include <stdlib.h>
#include <string.h>

enum { SORTED = 500000, SIDE = 256 };

static volatile float result;

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void sort_numbers(void)
{
    static int numbers[SORTED];
    for (int i = 0; i < SORTED; i++)
        numbers[i] = rand();
    qsort(numbers, SORTED, sizeof *numbers, compare);
    result = numbers[0];
}

static void multiply(int passes)
{
    static float a[SIDE][SIDE], b[SIDE][SIDE], c[SIDE][SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        a[i / SIDE][i % SIDE] = b[i % SIDE][i / SIDE] = 0.5f + (float)rand() / RAND_MAX;
    while (passes--)
        for (int row = 0; row < SIDE; row++)
            for (int i = 0; i < SIDE; i++)
                for (int column = 0; column < SIDE; column++)
                    c[row][column] += a[row][i] * b[i][column];
    result = c[rand() % SIDE][0];
}

int main(int count, char **arguments)
{
    if (count > 2 && strcmp(arguments[1], "product") == 0)
        multiply(atoi(arguments[2]));
    else if (count > 1)
        sort_numbers();
}
