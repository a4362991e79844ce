// With `bad`, each kernel leaves a heap block by one byte. With `good`, the same kernels stay inside or are safe.
#include <malloc.h>

#include <cstdlib>
#include <cstring>
#include <new>

extern "C" {
using Kernel = void(void *, long);
Kernel load, load_before, load_many, store, store_many, masked_load, masked_store, masked_tile_store, gather, scatter,
    scatter_nearby, load_until_a_fault, scan_aligned;
}

static char *block(size_t size) { return (char *)malloc(size); }

int main(int, char **arguments)
{
    int lack = !strcmp(arguments[1], "bad");
    load((char *)realloc(malloc(100), 19 - lack) + 3, 0);
    load_before(new char[200] + 1 - lack, 0);
    load_many(block(1 << 20) + (1 << 20) - 64 + lack, 0);
    store(calloc(1, 16 - lack), 0);
    store_many(new (std::align_val_t(64)) char[64], 0);
    void *aligned;
    if (posix_memalign(&aligned, 64, 64 - lack))
        return 1;
    store_many(aligned, 0);
    masked_load(block(11) + 1, 10 + lack);
#if defined SME || defined __riscv
    masked_store(aligned_alloc(64, 200), 200 + lack);
#else
    masked_store(block(200) + 190, 10 + lack);
#endif
#ifdef SME
    masked_tile_store(block(10), 10 + lack);
#else
    gather(block(101), 97 + lack);
    scatter(block(101), 97 + lack);
    scatter_nearby(block(201) + 190, 7 + lack);
#endif

    for (size_t size = 1; size < 300; size++) {
        char *text = block(size);
        scan_aligned(text, size);
        load(text + (size - 1) / 16 * 16, 0);
        masked_store(text + size, 0);
#ifndef SME
        load_until_a_fault(text + size - 1, 0);
#endif
        if (size % 3)
            free(text);
    }
    char *roomy = block(1);
    store(roomy + malloc_usable_size(roomy) - 16, 0);
}
