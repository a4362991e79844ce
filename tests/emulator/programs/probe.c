/* Print what CPUID and XCR0 say, then run each line of hex on standard input and print whether it was illegal. */
#include <cpuid.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "amx.h"

enum { PAGE = 4096, MOST_INSTRUCTIONS = 20000, SLOT = 16, BREAKPOINT = 0xcc };

static sigjmp_buf after_instruction;

static void print_leaf(unsigned leaf, unsigned subleaf)
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (leaf != 7 || (__get_cpuid_count(7, 0, &a, &b, &c, &d) && subleaf <= a))
        __get_cpuid_count(leaf, subleaf, &a, &b, &c, &d);
    else
        a = b = c = d = 0;
    printf("\"%x.%x\": {\"eax\": %u, \"ebx\": %u, \"ecx\": %u, \"edx\": %u}, ", leaf, subleaf, a, b, c, d);
}

static unsigned saved_states(void)
{
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE))
        return 0;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return a;
}

static void leave_instruction(int signal)
{
    siglongjmp(after_instruction, signal);
}

/* On a stack of their own, since an instruction may write to any register. */
static void catch_signals(void)
{
    static char stack[16 * PAGE];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = leave_instruction, .sa_flags = SA_ONSTACK | SA_NODEFER};
    const int signals[] = {SIGILL, SIGTRAP, SIGSEGV, SIGBUS, SIGFPE};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);
}

static int is_illegal(const unsigned char *code, int has_tiles)
{
    static _Alignas(64) char operand[PAGE];
    int signal = sigsetjmp(after_instruction, 0);
    if (signal)
        return signal == SIGILL;
    memset(operand, 0, 64);
    if (has_tiles)
        configure_tiles(16);
    __asm__ volatile("jmp *%0" : : "r"(code), "a"(operand), "b"(0L) : "memory");
    abort();
}

static int read_instructions(unsigned char (*code)[SLOT])
{
    int count = 0;
    for (char line[64]; count < MOST_INSTRUCTIONS && fgets(line, sizeof line, stdin); count++) {
        memset(code[count], BREAKPOINT, SLOT);
        for (size_t i = 0; i < strlen(line) / 2; i++)
            code[count][i] = strtoul((char[]){line[2 * i], line[2 * i + 1], 0}, NULL, 16);
    }
    return count;
}

int main(void)
{
    const unsigned leaves[][2] = {{1, 0}, {7, 0}, {7, 1}, {0x24, 0}, {0x80000001, 0}};
    printf("{");
    for (size_t i = 0; i < sizeof leaves / sizeof *leaves; i++)
        print_leaf(leaves[i][0], leaves[i][1]);
    printf("\"xcr0\": %u, \"illegal\": \"", saved_states());

    int access = PROT_READ | PROT_WRITE | PROT_EXEC, has_tiles = ask_for_amx() == 0;
    unsigned char(*code)[SLOT] = mmap(NULL, MOST_INSTRUCTIONS * SLOT, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    catch_signals();
    for (int i = 0, count = read_instructions(code); i < count; i++)
        putchar('0' + is_illegal(code[i], has_tiles));
    puts("\"}");
}
