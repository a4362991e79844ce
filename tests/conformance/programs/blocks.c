/* Run blocks of instructions on seeded states, and print what they leave.
 *
 * `blocks ROUNDS ADDRESS` prints for each block a hash, how many rounds faulted, and how many tame ones did not. A further
 * `dump` prints every register of every round instead. The blocks come from standard input and go to ADDRESS, or with 0
 * among the libraries. The operands' values come from the file `pools`. A fault ends a block, and is part of its result.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

/* blocks.py has the same numbers and layout. The data page lies between two forbidden ones. */
enum { PAGE = 4096, CODE_SIZE = 256, MOST_BLOCKS = 1 << 16, POOL_SIZE = 8192, WINDOW = 256, WILD_ROUNDS = 12, MASKED = 0x1F80 };
enum flavour { ORDINARY, EDGES, FEW, TINY, SOME_EDGES, POSITIVE, FLAVOURS };
static uint8_t *data;
#define CODE (data + 2 * PAGE)

struct block {
    uint8_t code[CODE_SIZE];
    uint32_t seed;
    uint8_t pool, base, index, scale, index_vector, index_size, ignored_exceptions, instructions;
    int32_t displacement;
} blocks[MOST_BLOCKS];

struct state {
    uint8_t vectors[32][64];
    uint64_t masks[8], generals[16], flags, mxcsr, signal, faulting_offset;
    uint8_t memory[2][WINDOW];
} state;

static uint8_t pools[7][FLAVOURS][POOL_SIZE];
static uint64_t seed;
uint8_t *code;
uint8_t is_wide;

#define EACH_GENERAL(text) ".set at, 2112\n.irp r,rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n" \
                           ".ifnc \\r,rsp\n" text "\n.endif\n.set at, at + 8\n.endr\n"
#define EACH(count, text) ".altmacro\n.macro one n\n" text "\n.endm\n.set i, 0\n.rept " #count "\none %i\n" \
                          ".set i, i + 1\n.endr\n.purgem one\n.noaltmacro\n"
#define VECTORS(wide, masks, narrow) "cmpb $0, is_wide(%rip); je 1f\n" EACH(32, wide) EACH(8, masks) "jmp 2f\n" \
                                     "1:\n" EACH(16, narrow) "2:\n"
void run_block(void), block_has_ended(void);
__asm__(".text\nrun_block: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        VECTORS("vmovups state+64*\\n(%rip), %zmm\\n", "kmovq state+2048+8*\\n(%rip), %k\\n", "vmovups state+64*\\n(%rip), %ymm\\n")
        "ldmxcsr state+2248(%rip); pushq state+2240(%rip); popfq\n"
        EACH_GENERAL("mov state+at(%rip), %\\r")
        "call *code(%rip)\n"
        "block_has_ended: pushfq; popq state+2240(%rip); stmxcsr state+2248(%rip)\n"
        EACH_GENERAL("mov %\\r, state+at(%rip)")
        VECTORS("vmovups %zmm\\n, state+64*\\n(%rip)", "kmovq %k\\n, state+2048+8*\\n(%rip)", "vmovups %ymm\\n, state+64*\\n(%rip)")
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");

/* Going on from the signal's frame shows whether the frame held the program's own registers. */
static void end_block(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    state.signal = number;
    state.faulting_offset = registers[REG_RIP] - (greg_t)code;
    registers[REG_RIP] = (greg_t)block_has_ended;
    registers[REG_RSP] += sizeof(void *);
}

static uint64_t seeded(void)
{
    uint64_t bits = seed += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

#define ONE_OF(...) ({ const uint64_t all[] = {__VA_ARGS__}; all[seeded() % (sizeof all / sizeof *all)]; })

static void fill(uint8_t *to, int size, const uint8_t *pool)
{
    memcpy(to, pool + seeded() % (POOL_SIZE - size) / 8 * 8, size);
}

static uint64_t some_mxcsr(void)
{
    enum { TRAPPING = MASKED & ~0x680, DENORMALS_ARE_ZERO = 0x40, FLUSH_TO_ZERO = 0x8000 };
    uint64_t rounding = seeded() % 4 << 13;
    return ONE_OF(MASKED, MASKED, MASKED, MASKED, TRAPPING) | rounding | ONE_OF(0, 0, DENORMALS_ARE_ZERO) | ONE_OF(0, 0, FLUSH_TO_ZERO);
}

/* Mostly whole within the page, but also misaligned, and across either of its ends. */
static uint8_t *some_address(void)
{
    uint64_t part = ONE_OF(1, 2, 4, 8, 16, 32, seeded() % 64);
    return data + ONE_OF(64, 64, 64, 64, PAGE - 64, 64 + part, PAGE - part, PAGE - part, -part, PAGE);
}

/* Such a round gives inline code no reason to fault, to skip its work or to leave it to the reference. */
static int is_tame(int round) { return round >= WILD_ROUNDS; }

static void tame(const struct block *block)
{
    for (int at = 0; at < 8; at++)
        state.masks[at] = seeded() | ONE_OF(1, seeded() | 1);
    state.generals[block->base] = (uint64_t)data + 64 - block->displacement - 8 * block->scale;
    state.mxcsr |= MASKED;
}

static void make_state(const struct block *block, int round)
{
    /* Inline code leaves odd floats to the reference, so every other round has only ordinary ones. */
    enum flavour other = is_tame(round) ? POSITIVE : ONE_OF(EDGES, FEW, TINY, SOME_EDGES, SOME_EDGES);
    const uint8_t *pool = pools[block->pool][round % 2 ? other : ORDINARY];
    for (int at = 0; at < 32; at++)
        fill(state.vectors[at], 64, pool);
    /* The translator runs VZEROUPPER where it finds that no register has a bit of its upper lane set. */
    if (round % 6 == 4 && !is_tame(round)) {
        for (int at = 0; at < 16; at++)
            memset(state.vectors[at] + 16, 0, 16);
        state.vectors[seeded() % 16][16 + seeded() % 16] = ONE_OF(0, 1, 0x80);
    }
    for (int at = 0; at < 8; at++)
        state.masks[at] = ONE_OF(0, -1, (1ul << seeded() % 9) - 1, -1ul << seeded() % 17, seeded(), seeded(), seeded(), seeded());
    for (int at = 0; at < 16; at++)
        state.generals[at] = seeded() >> ONE_OF(0, 0, 32, 56);
    for (int at = 0; block->index_size && at < 64; at += block->index_size)
        memcpy(state.vectors[block->index_vector] + at, &(int64_t){seeded() % 16 - 8}, block->index_size);
    state.generals[block->index] = 8;
    state.generals[block->base] = (uint64_t)some_address() - block->displacement - 8 * block->scale;
    state.flags = (seeded() & 0x8D5) | 0x202;
    state.mxcsr = some_mxcsr();
    state.signal = state.faulting_offset = 0;
    fill(data, WINDOW, pool);
    fill(data + PAGE - WINDOW, WINDOW, pool);
    if (is_tame(round))
        tame(block);
}

static void drop_what_may_differ(const struct block *block)
{
    enum { EXCEPTIONS = 0x3F, RESUME_FLAG = 0x10000 };
    state.mxcsr &= ~(state.signal ? EXCEPTIONS : block->ignored_exceptions);
    state.flags &= ~RESUME_FLAG;
    state.generals[block->base] -= (uint64_t)data;
    /* The translator's counter may change flags that a later instruction of the block would overwrite. */
    if (state.signal && block->instructions > 1)
        state.flags = 0;
    /* A gather that faults may have got any way. */
    if (state.signal && block->index_size) {
        memset(state.vectors, 0, sizeof state.vectors);
        memset(state.masks, 0, sizeof state.masks);
    }
}

static void dump_rows(const char *title, const char *name, const void *rows, int count, int size)
{
    for (int row = 0; row < count; row++) {
        printf("%s %s%d ", title, name, row);
        for (int at = size - 1; at >= 0; at--)
            printf(at % 8 || !at ? "%02x" : "%02x_", ((const uint8_t *)rows)[row * size + at]);
        putchar('\n');
    }
}

static void dump(const char *title)
{
    memcpy(state.memory[0], data, WINDOW);
    memcpy(state.memory[1], data + PAGE - WINDOW, WINDOW);
    dump_rows(title, "zmm", state.vectors, 32, 64);
    dump_rows(title, "k", state.masks, 8, 8);
    dump_rows(title, "r", state.generals, 16, 8);
    dump_rows(title, "memory", state.memory, 2 * WINDOW / 64, 64);
    printf("%s rest flags %lx, mxcsr %lx, signal %ld at +%ld\n", title, state.flags, state.mxcsr, state.signal, state.faulting_offset);
}

static uint64_t hash_of_state(uint64_t hash)
{
    memcpy(state.memory[0], data, WINDOW);
    memcpy(state.memory[1], data + PAGE - WINDOW, WINDOW);
    for (size_t at = 0; at < sizeof state / sizeof hash; at++) {
        hash = (hash ^ ((uint64_t *)&state)[at]) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 32;
    }
    return hash;
}

static void run(const struct block *block, int rounds, int dumps)
{
    uint64_t hash = 0, faults = 0, tame_ends = 0;
    seed = block->seed;
    for (int round = 0; round < rounds; round++) {
        make_state(block, round);
        if (dumps)
            dump("before");
        run_block();
        __asm__ volatile("ldmxcsr %0" : : "m"((uint32_t){MASKED}));
        drop_what_may_differ(block);
        hash = hash_of_state(hash);
        faults += state.signal != 0;
        tame_ends += is_tame(round) && !state.signal;
        if (dumps)
            dump("after");
    }
    if (!dumps)
        printf("%016lx %ld %ld\n", hash, faults, tame_ends);
}

int main(int count, char **words)
{
    FILE *file = fopen("pools", "r");
    size_t total = fread(blocks, sizeof *blocks, MOST_BLOCKS, stdin), code_size = MOST_BLOCKS * CODE_SIZE;
    uint8_t *wanted = count > 2 ? (uint8_t *)strtoul(words[2], NULL, 0) : NULL;
    uint8_t *start = mmap(wanted, 3 * PAGE + code_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count < 3 || !file || fread(pools, sizeof pools, 1, file) != 1 || start == MAP_FAILED || (wanted && start != wanted)) {
        perror("blocks");
        return 1;
    }
    data = start + PAGE;
    mprotect(data, PAGE, PROT_READ | PROT_WRITE);
    mprotect(CODE, code_size, PROT_READ | PROT_WRITE);
    for (size_t at = 0; at < total; at++)
        memcpy(CODE + at * CODE_SIZE, blocks[at].code, CODE_SIZE);
    mprotect(CODE, code_size, PROT_READ | PROT_EXEC);

    is_wide = __builtin_cpu_supports("avx512bw") != 0;
    struct sigaction action = {.sa_sigaction = end_block, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, 0);
    sigaction(SIGFPE, &action, 0);
    sigaction(SIGILL, &action, 0);
    for (size_t at = 0; at < total; at++) {
        code = CODE + at * CODE_SIZE;
        run(&blocks[at], atoi(words[1]), count > 3);
    }
    return fflush(stdout) != 0;
}
