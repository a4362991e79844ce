/* Code that is written at run time, in each of the ways that JIT compilers use. */
#include "cases.h"

static void in_place(void)
{
    unsigned char *code = new_pages(1, EVERYTHING);
    for (int value = 0; value < 30; value++) {
        write_function(code, value);
        assert(call(code) == value);
    }
}

static void reprotected(void)
{
    unsigned char *code = new_pages(1, PROT_NONE);
    for (int value = 0; value < 3; value++) {
        mprotect(code, PAGE, READ_WRITE);
        write_function(code, value);
        mprotect(code, PAGE, PROT_EXEC);
        assert(call(code) == value);
    }
}

static void mapped_twice(void)
{
    int file = memfd_create("code", 0);
    assert(ftruncate(file, PAGE) == 0);
    unsigned char *data = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, file, 0);
    unsigned char *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    for (int value = 0; value < 3; value++) {
        write_function(data, value);
        assert(call(code) == value);
    }
}

static void moved(void)
{
    unsigned char *one = new_pages(1, EVERYTHING), *other = new_pages(1, EVERYTHING);
    write_function(one, 1);
    write_function(other, 2);
    assert(call(one) == 1 && call(other) == 2);
    assert(mremap(one, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, other) == other && call(other) == 1);
}

static void across_pages(void)
{
    unsigned char *code = new_pages(2, EVERYTHING) + PAGE - 2;
    for (int value = 0; value < 3; value++) {
        write_function(code, value << 16);
        assert(call(code) == value << 16);
    }
}

static void read_by_kernel(void)
{
    unsigned char *code = new_pages(2, EVERYTHING) + PAGE - 1, next[8];
    int ends[2], size = write_function(next, 2);
    write_function(code + 1, 1);
    assert(call(code + 1) == 1 && pipe(ends) == 0 && write(ends[1], "x", 1) == 1 && write(ends[1], next, size) == size);
    assert(read(ends[0], code, size + 1) == size + 1 && call(code + 1) == 2);

    code = new_pages(1, EVERYTHING);
    write_function(code, 3);
    assert(call(code) == 3 && getcwd((char *)code + 100, 1000));
}

/* The first instruction changes the constant of the second. */
__asm__(".pushsection .rodata; rewriter: incb 1f+1(%rip); 1: mov $0, %eax; ret; .popsection");

static void rewrites_itself(void)
{
    extern const unsigned char rewriter[16];
    void *code = memcpy(new_pages(1, EVERYTHING), rewriter, 12);
    for (int value = 1; value < 20; value++)
        assert(call(code) == value);
}

static void rewrites_itself_on_a_busy_page(void)
{
    extern const unsigned char rewriter[16];
    unsigned char *code = new_pages(1, EVERYTHING);
    for (int value = 0; value < 30; value++) {
        write_function(code, value);
        assert(call(code) == value);
    }
    memcpy(code, rewriter, 12);
    for (int value = 1; value < 20; value++)
        assert(call(code) == value);
}

/* It stores its second argument where the first points, which is at the constant that it returns. */
__asm__(".pushsection .rodata; patcher: mov %esi, (%rdi); mov $0, %eax; ret; .popsection");

static void rewrites_itself_through_another_mapping(void)
{
    extern const unsigned char patcher[8];
    int file = memfd_create("code", 0);
    assert(write(file, patcher, sizeof patcher) == sizeof patcher);
    unsigned char *data = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, file, 0);
    int (*code)(void *, int) = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    for (int value = 1; value < 4; value++)
        assert(code(data + 3, value) == value);
}

/* It adds vectors 1000 times, under a name in the process's perf map. */
__asm__(".pushsection .rodata; kernel: vpaddq %zmm1, %zmm2, %zmm3; ret; .popsection");

static void named(void)
{
    extern const unsigned char kernel[16];
    void *code = memcpy(new_pages(1, EVERYTHING), kernel, 7);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    dprintf(creat(path, 0644), "%lx 7 made_at_run_time\n", (long)code);
    for (int round = 0; round < 1000; round++)
        call(code);
}

int main(int count, char **arguments)
{
    return run_cases((struct named_case[]){
        {"in-place", in_place}, {"reprotected", reprotected}, {"mapped-twice", mapped_twice}, {"moved", moved},
        {"across-pages", across_pages}, {"read-by-kernel", read_by_kernel}, {"rewrites-itself", rewrites_itself},
        {"rewrites-busy-page", rewrites_itself_on_a_busy_page},
        {"rewrites-through-alias", rewrites_itself_through_another_mapping}, {"named", named}, {}}, arguments);
}
