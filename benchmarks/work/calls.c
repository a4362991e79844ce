/* Scalar work that is mostly calls, with none in the C library: a merge sort through a comparison function. */
enum { COUNT = 200000 };

static unsigned numbers[COUNT], spare[COUNT];

static int is_less(unsigned left, unsigned right)
{
    return left < right;
}

static int (*volatile compare)(unsigned, unsigned) = is_less;

static void sort(int first, int end)
{
    if (end - first < 2)
        return;
    int middle = (first + end) / 2;
    sort(first, middle);
    sort(middle, end);
    for (int to = first, left = first, right = middle; to < end; to++) {
        int takes_right = left == middle || (right < end && compare(numbers[right], numbers[left]));
        spare[to] = numbers[takes_right ? right++ : left++];
    }
    for (int i = first; i < end; i++)
        numbers[i] = spare[i];
}

int main(void)
{
    for (int pass = 0; pass < 4; pass++) {
        for (unsigned i = 0; i < COUNT; i++)
            numbers[i] = i * i * 2654435761u;
        sort(0, COUNT);
    }
    return numbers[0] > numbers[1];
}
