/* Execute one instruction on each state read from standard input, and write the state that it leaves. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, DISPLACEMENT = 64, BATCH = 2048 };

/* state.py has the same layout. */
struct state {
    uint8_t vector[6][64], memory[64];
    uint64_t mask[4], general[3], flags;
    uint32_t mxcsr, signal, memory_size;
    uint8_t code[20];
} state, batch[BATCH];

static sigjmp_buf recovery;

static void recover(int number) { siglongjmp(recovery, number); }

#define LOAD(move, offset, name) #move " " #offset "(%[state]), %%" #name "\n"
#define STORE(move, offset, name) #move " %%" #name ", " #offset "(%[state])\n"
#define AVX(DO) DO(vmovups, 0, ymm0) DO(vmovups, 64, ymm1) DO(vmovups, 128, ymm10) DO(vmovups, 192, ymm3)
#define AVX512(DO)                                                                                  \
    DO(vmovups, 0, zmm0) DO(vmovups, 64, zmm1) DO(vmovups, 128, zmm10) DO(vmovups, 192, zmm3)       \
    DO(vmovups, 256, zmm17) DO(vmovups, 320, zmm27)                                                 \
    DO(kmovq, 448, k2) DO(kmovq, 456, k3) DO(kmovq, 464, k4) DO(kmovq, 472, k5)
#define GENERAL(DO) DO(mov, 480, rax) DO(mov, 488, rcx) DO(mov, 496, rdx)

/* Built with -mgeneral-regs-only and -mno-red-zone, so the compiler keeps nothing where this writes. */
#define EXECUTE(VECTORS)                                                                            \
    __asm__ volatile(VECTORS(LOAD) GENERAL(LOAD) "ldmxcsr 512(%[state]); pushq 504(%[state]); popfq\n" \
                     "call *%[code]; pushfq; popq 504(%[state]); stmxcsr 512(%[state])\n"           \
                     VECTORS(STORE) GENERAL(STORE)                                                  \
                     : : [state] "b"(&state), [code] "S"(code), "D"(operand - DISPLACEMENT)         \
                     : "rax", "rcx", "rdx", "cc", "memory")

/* The operand ends at a forbidden page, so an access that is too wide faults. */
static void step(uint8_t *code, uint8_t *forbidden)
{
    uint8_t *operand = forbidden - state.memory_size;
    memcpy(operand, state.memory, state.memory_size);
    if (__builtin_cpu_supports("avx512bw"))
        EXECUTE(AVX512);
    else
        EXECUTE(AVX);
    memcpy(state.memory, operand, state.memory_size);
}

static void step_or_note_signal(struct state *record, uint8_t *code, uint8_t *forbidden)
{
    state = *record;
    int number = sigsetjmp(recovery, 0);
    if (number == 0)
        step(code, forbidden);
    state.signal = number;
    *record = state;
}

int main(void)
{
    int everything = PROT_READ | PROT_WRITE | PROT_EXEC, private = MAP_PRIVATE | MAP_ANONYMOUS;
    uint8_t(*code)[32] = mmap(0, BATCH * sizeof *code, everything, private, -1, 0);
    uint8_t *data = mmap(0, 2 * PAGE, everything, private, -1, 0);
    if (code == MAP_FAILED || data == MAP_FAILED || mprotect(data + PAGE, PAGE, PROT_NONE)) {
        perror("step");
        return 1;
    }
    struct sigaction action = {.sa_handler = recover, .sa_flags = SA_NODEFER};
    sigaction(SIGILL, &action, 0);
    sigaction(SIGSEGV, &action, 0);
    sigaction(SIGFPE, &action, 0);

    /* In batches, because a write to code that has run is slow on an emulator. */
    for (size_t count; (count = fread(batch, sizeof *batch, BATCH, stdin));) {
        for (size_t at = 0; at < count; at++)
            memcpy(code[at], batch[at].code, sizeof batch[at].code);
        for (size_t at = 0; at < count; at++)
            step_or_note_signal(&batch[at], code[at], data + PAGE);
        fwrite(batch, sizeof *batch, count, stdout);
    }
    return fflush(stdout) != 0;
}
