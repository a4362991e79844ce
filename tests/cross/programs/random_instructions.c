/*
 * usage: random_instructions KIND CASES [SEED]
 *
 * Runs random vector and float instructions on awkward states, and prints a hash for each, of registers, flags, memory and
 * signals. KIND is a set of letters that chooses among the patterns below. random_instructions.S loads and saves the state.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

/* In a pattern, a dot is a random bit, V is a vector register's five bits, and S those of a scalar that the state has. */
typedef struct {
    char kind;
    int weight;
    const char *bits;
} Pattern;

#ifdef __aarch64__
/* n: NEON and scalar floats, z: SVE, m: SME. X is the register that holds the address, and P a predicate. */
static const Pattern patterns[] = {
    { 'n', 16, "0..01110..1V.....1VV" },        /* three of the same width */
    { 'n', 4, "0..01110.10V00...1VV" },         /* three of halves */
    { 'n', 6, "0..01110..0V1....1VV" },         /* dot, matrix and complex products */
    { 'n', 5, "0..01110..1V....00VV" },         /* three of different widths */
    { 'n', 6, "0..01110..10000.....10VV" },     /* two registers */
    { 'n', 2, "0..01110.111100.....10VV" },     /* two of halves */
    { 'n', 2, "0..011101.10000011..10VV" },     /* comparisons with zero */
    { 'n', 1, "0..011100.100001110110VV" },     /* from integers */
    { 'n', 1, "0..0111001111001110110VV" },
    { 'n', 1, "0.101110010V111111VV" },         /* BFDOT */
    { 'n', 1, "00011110..10001..10000VV" },     /* FCVT */
    { 'n', 2, "0..01110..11000.....10VV" },     /* across lanes */
    { 'n', 14, "0..01111....00.......0VV" },    /* by element */
    { 'n', 6, "0..011110............1VV" },     /* shifts */
    { 'n', 2, "0.001110..0V0...10VV" },         /* permutes */
    { 'n', 1, "0.101110000V0....0VV" },         /* EXT */
    { 'n', 1, "0.001110000V0...00VV" },         /* TBL and TBX */
    { 'n', 3, "00011110..1V0...10VV" },         /* scalars of two operands */
    { 'n', 2, "00011111...V.VVV" },             /* of three */
    { 'n', 3, "00011110..100....10000VV" },     /* of one */
    { 'n', 1, "00011110..1V001000V..000" },     /* FCMP */
    { 'n', 3, ".0011110..10001.000000SV" },     /* from integers */
    { 'n', 3, ".0011110..1..00.000000VS" },     /* to integers */
    { 'n', 2, "01.11110..1V.....1VV" },         /* scalar forms of vector instructions */
    { 'n', 4, "0.0011000.000000......XV" },     /* LD1 to LD4, ST1 to ST4 */
    { 'n', 1, "0.0011001.011111......XV" },
    { 'n', 2, "..111101..00000000000.XV" },     /* LDR and STR */
    { 'n', 1, "..1011010.000000.VXV" },         /* LDP and STP */
    { 'z', 10, "01100101..1V...PVV" },          /* fused products */
    { 'z', 8, "01100101..0.....100PVV" },       /* predicated floats */
    { 'z', 2, "01100101..011...100P0000.V" },   /* with an immediate */
    { 'z', 3, "01100101..0V0000..VV" },         /* floats with no predicate */
    { 'z', 4, "01100101..0.....101PVV" },       /* of one operand */
    { 'z', 2, "01100101..0.....001PVV" },       /* reductions */
    { 'z', 1, "01100101..0..000001PVV" },
    { 'z', 3, "01100101..0V.1.PV.000." },       /* comparisons of floats */
    { 'z', 6, "00100100..0V...PV.000." },       /* of integers */
    { 'z', 4, "00100100..1........PV.000." },   /* with an unsigned immediate */
    { 'z', 3, "01100101..0100..001PV.000." },   /* of floats with zero */
    { 'z', 2, "011001011.01...0101PVV" },       /* to and from integers */
    { 'z', 1, "00000100..0110..000PVV" },       /* predicated logic */
    { 'z', 1, "00000100..0000.1100P.....V" },   /* predicated shifts by an immediate */
    { 'z', 3, "00100101..0......0.PV.000." },
    { 'z', 2, "00100101..1S000...S.000." },     /* WHILE */
    { 'z', 2, "01100100..0V0..PVV" },           /* FCMLA */
    { 'z', 8, "01100100..1..0........VV" },     /* indexed floats, and BF16 */
    { 'z', 14, "00000100..0........PVV" },      /* predicated integers */
    { 'z', 3, "00000100..1V011...VV" },
    { 'z', 3, "00000101..1V011...VV" },         /* permutes */
    { 'z', 1, "00000101..1V001100VV" },         /* TBL */
    { 'z', 1, "00000101..1100..001110VV" },     /* unpacking */
    { 'z', 1, "00000101..1V110PVV" },           /* SEL */
    { 'z', 1, "00000101..01000.0..........V" }, /* CPY */
    { 'z', 1, "00100101..101...110........V" }, /* with an immediate */
    { 'z', 12, "0100010...0V......VV" },        /* SVE2, and dot products */
    { 'z', 3, "01000100..1..0..000...VV" },
    { 'z', 1, "01000101..0V100110VV" },
    { 'z', 6, "1010010....00000101PXV" },       /* LD1 */
    { 'z', 2, "1010010....00000111PXV" },       /* LD2 to LD4 */
    { 'z', 1, "1010010..0000000001PXV" },       /* LD1RQ */
    { 'z', 3, "1000010..100000.1..PXV" },       /* LD1R */
    { 'z', 6, "1110010.....0000111PXV" },       /* ST1 to ST4 */
    { 'm', 20, "100000001.0VPPV.00.." },        /* FMOPA and FMOPS */
    { 'm', 5, "1010000.1..VPPV.00.." },         /* their integer forms */
};
static const char *const openings[] = {
    "011001011.1V000PVV",           /* FMLA */
    "1000010101000000110PXV",       /* LD1RW */
    "00000100..1V000000VV",         /* ADD */
    "00100100..0V101PV0000.",       /* CMPEQ */
    "00100101..011000111000.....0000.", /* PTRUE */
    "1001000100000000001000XX",     /* ADD to the address */
    "11010101000110110100010000111111", /* MSR FPSR, XZR */
};
enum { NOP = 0xd503201f, RETURN = 0xd65f03c0, ADDRESS_REGISTER = 2, FIRST_SCALAR = 10, KIND_OF_OPENINGS = 'z' };
#elif defined __arm__
/* n: NEON and scalar floats. Here V is the four bits of a register that stand together. */
static const Pattern patterns[] = {
    { 'n', 12, "1111001.0...VV........V" },     /* three of the same width */
    { 'n', 16, "1111001.0..0VV11......V" },     /* three of floats */
    { 'n', 8, "1111001.1...VV.....1.0V" },      /* by element */
    { 'n', 6, "1111001.1.......V.......1V" },   /* shifts, and fixed-point conversions */
    { 'n', 8, "111100111.11....V0......0V" },   /* two registers */
    { 'n', 10, "11101110....VV101....0V" },     /* scalars of two or three operands */
    { 'n', 3, "0...1110....VV101....0V" },      /* with a condition */
    { 'n', 6, "111011101.11....V101..1.0V" },   /* of one operand */
};
static const char *const openings[] = {
    "111100100.00VV1100...1V",          /* VFMA */
    "11101110.010VV1010.0.0V",          /* VMUL */
    "11101110111000010011101000010000", /* VMSR FPSCR, r3, which clears the flags */
};
enum { NOP = 0xe320f000, RETURN = 0xe12fff1e, ADDRESS_REGISTER = 0, FIRST_SCALAR = 0, KIND_OF_OPENINGS = 'n' };
#else
/* v: RVV, f: scalar floats. */
static const Pattern patterns[] = {
    { 'v', 8, ".......VV000V1010111" },    /* integers, by a vector */
    { 'v', 8, ".......VS100V1010111" },    /* by a scalar */
    { 'v', 6, ".......V.....011V1010111" },/* by an immediate */
    { 'v', 2, "00111..V000..011V1010111" },/* slides */
    { 'v', 8, ".......VV010V1010111" },    /* products, reductions and masks */
    { 'v', 6, ".......VS110V1010111" },
    { 'v', 2, "010010.V00...010V1010111" },/* extensions */
    { 'v', 1, "010100.00000.000.010V1010111" },
    { 'v', 1, "010000.V.000.010S1010111" },/* to a scalar */
    { 'v', 1, "010000100000S110V1010111" },/* from a scalar */
    { 'v', 1, "010111100000S.00V1010111" },
    { 'v', 10, ".......VV001V1010111" },   /* floats */
    { 'v', 10, ".......VS101V1010111" },
    { 'v', 4, "01001..V.....001V1010111" },/* conversions and roots */
    { 'v', 6, "000000.00000XWV0.00111" },  /* unit stride */
    { 'v', 3, "0..000100000XWV0.00111" },  /* segments */
    { 'v', 3, "0000101TXWV0.00111" },      /* strided */
    { 'v', 2, "...0101TXWV0.00111" },
    { 'v', 1, "00.000101000XWV0.00111" },  /* whole registers */
    { 'v', 1, "1100001000..00000010S1110011" }, /* reads of vl, vtype and vlenb */
    { 'v', 1, "000000001010S.01000001110011" }, /* writes of vxrm */
    { 'v', 3, "011...1VV010V1010111" },     /* logic on masks */
    { 'f', 6, "00.....SSRS1010011" },
    { 'f', 3, "S0.SSRS100..11" },         /* fused */
    { 'f', 1, "S10SSRS100..11" },
    { 'f', 1, "10100..SS0..S1010011" },    /* comparisons */
    { 'f', 2, "110.0..000..SRS1010011" },  /* to and from integers */
    { 'f', 2, "010....000..SRS1010011" },
};
enum { NOP = 0x00000013, RETURN = 0x00008067, ADDRESS_REGISTER = 14, STRIDE_REGISTER = 15, FIRST_SCALAR = 10 };
#endif

/* The layout is known to random_instructions.S. */
typedef struct {
    uint64_t control, flags, length, address, stride, other[3];
    uint64_t integers[4], floats[4];
    uint64_t predicates[2][8];
    uint64_t vectors[4096];
} State;

/* Returns the bytes of `vectors` that it uses. */
long run_on_state(State *state, const uint32_t *code, int has_sve, int has_sme);

typedef struct {
    int bits, fraction_bits;
} Format;
static const Format formats[] = { { 16, 10 }, { 32, 23 }, { 32, 23 }, { 64, 52 }, { 64, 52 }, { 16, 7 } };

typedef enum { ORDINARY, EXACT, ZEROS, EDGES, FEW_EDGES, RARE_EDGES, NEARLY_SUBNORMAL, INTEGERS, MOODS } Mood;

enum { PAGE = 4096, POOL = 2048, FORMATS = sizeof(formats) / sizeof(*formats), ROUNDS = 40, CASE_WORDS = 5, TOUCHED = 1040 };

static uint64_t seed = 1, hash, pools[FORMATS][MOODS][POOL];
static State state;
static char *memory;
static volatile bool is_illegal;

static uint64_t next(void)
{
    seed ^= seed << 13;
    seed ^= seed >> 7;
    return seed ^= seed << 17;
}

static uint64_t below(uint64_t limit)
{
    return (next() >> 11) % limit;
}

#define ONE_OF(...) ((const uint64_t[]){ __VA_ARGS__ }[below(sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))])

static void mix(const uint64_t *words, long count)
{
    uint64_t sum = hash;

    for (long i = 0; i < count; i++) {
        sum = (sum ^ words[i]) * 0x9e3779b97f4a7c15 + (sum >> 29);
    }
    hash = sum;
}

static uint64_t number(Format format, Mood mood)
{
    uint64_t sign = 1ull << (format.bits - 1), all = (1ull << format.fraction_bits) - 1;
    uint64_t top = (sign - 1) >> format.fraction_bits, bias = top / 2;
    uint64_t fraction = next() & all, exponent = bias - 4 + below(8);

    if (mood == INTEGERS) {
        return ONE_OF(below(40), -below(40), below(8), sign, sign - 1, 0x8080808080808080, next()) & (2 * sign - 1);
    }
    if (mood == EXACT) {
        fraction &= all ^ all >> 2;
    } else if (mood == ZEROS && below(3) == 0) {
        fraction = exponent = 0;
    } else if (mood == EDGES || (mood == FEW_EDGES && below(10) == 0) || (mood == RARE_EDGES && below(60) == 0)) {
        exponent = ONE_OF(0, 0, 1, 1, 2, bias / 2, bias / 2 + 1, bias - 1, bias + 15, bias + 31, bias * 3 / 2 + 1, top - 1, top) & top;
        fraction = ONE_OF(0, 0, 1, all, all - 1, all / 2 + 1, fraction);
    } else if (mood == NEARLY_SUBNORMAL) {
        exponent = ONE_OF(1, 1, 1, 1, bias - 1, bias - 1, bias - 1, 0);
        fraction = exponent == 1 ? below(2) : exponent ? all - below(2) : 0;
    }
    return (next() & sign) | exponent << format.fraction_bits | fraction;
}

static void fill_pools(void)
{
    for (int format = 0; format < FORMATS; format++) {
        for (int mood = 0; mood < MOODS; mood++) {
            for (int i = 0; i < POOL; i++) {
                for (int at = 0; at < 64; at += formats[format].bits) {
                    pools[format][mood][i] |= number(formats[format], mood) << at;
                }
            }
        }
    }
}

static uint32_t word_from(const char *bits)
{
    uint32_t word = 0;
    int length = 0;

    for (const char *letter = bits; *letter; letter++) {
        int width = 5, value;
        switch (*letter) {
        case 'S': value = FIRST_SCALAR + below(4); break;
        case 'X': value = ADDRESS_REGISTER; break;
#ifdef __aarch64__
        case 'V': value = below(4); break;
        case 'P': width = 3, value = below(2); break;
#elif defined __arm__
        case 'V': width = 4, value = below(4) ? 2 * below(3) : below(6); break;
#else
        case 'V': value = below(5) ? ONE_OF(8, 16, 24) : ONE_OF(0, 9, 10, 12, 17, 20, 31); break;
        case 'T': value = STRIDE_REGISTER; break;
        case 'W': width = 3, value = ONE_OF(0, 5, 6, 7); break;
        case 'R': width = 3, value = ONE_OF(7, 7, 7, 0, 1, 2); break;
#endif
        case '.': width = 1, value = below(2); break;
        default: width = 1, value = *letter - '0';
        }
        word = word << width | value;
        length += width;
    }
    if (length != 32) {
        printf("%s has %d bits\n", bits, length);
        exit(1);
    }
    return word;
}

static void write_case(uint32_t *code, const char *kinds)
{
    const Pattern *pattern;

    do {
        pattern = &patterns[below(sizeof(patterns) / sizeof(*patterns))];
    } while (!strchr(kinds, pattern->kind) || (int)below(20) >= pattern->weight);
#ifndef __riscv
    /* Some cases start with instructions that assume things of the state, or that change those things. */
    for (int i = 0; i < 2; i++) {
        code[i] = below(4) || !strchr(kinds, KIND_OF_OPENINGS) ? NOP : word_from(openings[below(sizeof(openings) / sizeof(*openings))]);
    }
#else
    /* VSETVLI from the state's length, and then one that keeps vl, takes the most, or has an immediate. */
    uint32_t type = below(4) << 6 | ONE_OF(0, 1, 1, 2, 2, 3) << 3 | ONE_OF(0, 0, 0, 1, 1, 2, 3, 5, 6, 7, 7);
    code[0] = word_from("00000000000010000111100001010111") | type << 20;
    code[1] = type << 20 | ONE_OF(word_from("00000000000000000111000001010111"), word_from("00000000000010000111100001010111"),
                                  word_from("00000000000000000111100001010111"), word_from("110000000000.....111100001010111"));
#endif
    code[2] = word_from(pattern->bits);
#ifdef __riscv
    /* Among the vector instructions are a few whose result is a scalar, which must be one of the state's. */
    if ((code[2] & 0xfc00407f) == 0x40000057 && (code[2] >> 12 & 3) % 3) {
        code[2] = (code[2] & ~(31 << 7)) | (FIRST_SCALAR + below(4)) << 7;
    }
#endif
    /* The second of two like instructions relies on the checks of the first. */
    code[3] = below(3) ? NOP : code[2];
#ifdef __aarch64__
    /* It also relies on the zeros that the first left, unless an opening has written over them. */
    code[0] = below(8) ? code[0] : code[2];
#endif
    code[4] = RETURN;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
#ifdef __aarch64__
    unsigned long long *pc = &((ucontext_t *)context)->uc_mcontext.pc;
#elif defined __arm__
    unsigned long *pc = &((ucontext_t *)context)->uc_mcontext.arm_pc;
#else
    unsigned long *pc = &((ucontext_t *)context)->uc_mcontext.__gregs[0];
#endif
    long address = signal == SIGILL ? 0 : (char *)info->si_addr - memory;

    /* QEMU's helpers may round down the address of an unaligned element, where the fast paths give the true one. */
    mix((uint64_t[]){ signal, *pc % PAGE, address & -16 }, 3);
    is_illegal = signal == SIGILL;
    *pc += 4;
}

/* A block is translated for the first state that it meets, so most of a case's states share their mode and length. */
static void choose_mode(void)
{
#ifndef __riscv
    /* The rounding, flushing of both kinds, the default NaN and the other format of halves. */
    state.control = ONE_OF(0, 0, 0, 0, 1 << 24, 1 << 24 | 1 << 19, next() & 0x07c80000);
#else
    /* frm, and above it vxrm. */
    state.control = ONE_OF(0, 0, 0, 0, 0, 0, below(6)) | ONE_OF(0, 0, 2, below(4)) << 8;
#endif
    state.length = ONE_OF(1000, 1000, 4, 8, 16, below(20), below(70));
}

static void choose_state(long words)
{
    int format = below(FORMATS), bits = formats[format].bits;
    const uint64_t *pool = pools[format][below(MOODS)];

    for (long done = 0; done < words; done += POOL / 2) {
        memcpy(state.vectors + done, pool + below(POOL / 2), 8 * (words - done < POOL / 2 ? words - done : POOL / 2));
    }
    for (int i = 0; i < 4; i++) {
        state.floats[i] = pool[below(POOL)] | (bits < 64 && below(16) ? ~0ull << bits : 0);
        state.integers[i] = ONE_OF(below(40), -below(40), pool[below(POOL)], (int32_t)next(), next());
    }
    for (int i = 0; i < 2; i++) {
        state.predicates[i][0] = ONE_OF(-1, -1, -1, 0x1111111111111111, next(), (1ull << below(64)) - 1, (1ull << below(16)) - 1);
    }
#ifndef __riscv
    state.flags = below(3) ? 0x10 : 0;
#else
    /* Inexact, and above it vstart. */
    state.flags = (below(3) ? 1 : 0) | (below(30) == 0) << 8;
#endif
    state.stride = ONE_OF(0, 1, 4, 8, 16, 24, -8, 100);
    state.address = (uintptr_t)memory + ONE_OF(below(PAGE), below(PAGE), below(64) * 16, PAGE - below(80), 2 * PAGE + 20 - below(200));
}

static void run_case(const uint32_t *code, const char *kinds)
{
    static long words = POOL / 2;
#ifdef __aarch64__
    bool touches_memory = (code[2] & 0x0a000000) == 0x08000000 || (code[2] & 0x9e000000) == 0x84000000;
#elif defined __arm__
    bool touches_memory = false;
#else
    bool touches_memory = (code[2] & 0x5f) == 0x07;
#endif

    hash = is_illegal = 0;
    choose_mode();
    State usual;
    memcpy(&usual, &state, 3 * sizeof(uint64_t));
    for (int round = 0; round < ROUNDS && !is_illegal; round++) {
        state.control = usual.control;
        state.length = usual.length;
        if (round && below(4) == 0) {
            choose_mode();
        }
        choose_state(words);
        uint64_t *touched = (uint64_t *)(uintptr_t)(state.address & -8);
        long room = (uint64_t *)(memory + 2 * PAGE) - touched;
        words = run_on_state(&state, code, !!strchr(kinds, 'z'), !!strchr(kinds, 'm')) / 8;
        state.address -= (uintptr_t)memory;
        mix(&state.control, 16);
        mix((uint64_t[]){ state.predicates[0][0], state.predicates[1][0] }, 2);
        mix(state.vectors, words);
        if (touches_memory) {
            mix(touched, room < TOUCHED / 8 ? room : TOUCHED / 8);
        }
    }
    if (touches_memory) {
        mix((uint64_t *)memory, 2 * PAGE / 8);
        memcpy(memory, pools[below(FORMATS)][ORDINARY], 2 * PAGE);
    }
    printf("%08x %08x %08x %08x %s %016" PRIx64 "\n", code[0], code[1], code[2], code[3], is_illegal ? "illegal" : "ran", hash);
}

int main(int count, char **arguments)
{
    if (count < 3) {
        return 2;
    }
    const char *kinds = arguments[1];
    int cases = atoi(arguments[2]);
    uint64_t first_seed = count > 3 ? atoi(arguments[3]) : 1;
    struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
    size_t code_size = cases * CASE_WORDS * sizeof(uint32_t);
    uint32_t *code = mmap(NULL, code_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGILL, &action, NULL);
    memory = (char *)mmap(NULL, 64 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 8 * PAGE;
    mprotect(memory, 2 * PAGE, PROT_READ | PROT_WRITE);
    fill_pools();
    memcpy(memory, pools[0][ORDINARY], 2 * PAGE);
    seed += first_seed;
    for (int i = 0; i < cases; i++) {
        write_case(code + i * CASE_WORDS, kinds);
    }
    mprotect(code, code_size, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(code, code + cases * CASE_WORDS);
    for (int i = 0; i < cases; i++) {
        run_case(code + i * CASE_WORDS, kinds);
    }
}
