// The part of calls.cc that only x86 has.
#include <immintrin.h>
#include <search.h>

extern "C" {
Kernel bad_direction, bad_mmx, bad_x87_control, bad_upper_halves, good_direction, good_mmx, good_upper_halves,
    good_private_calls_with_unwind_entries, good_call_for_its_own_address;
int bad_comparison(const void *, const void *);
void good_switch(void **from, void **to);
}

SEPARATE void bad_inline_assembly() { asm volatile("not %r14"); }

SEPARATE long bad_rounding(long)
{
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    numbers = numbers * numbers;
    return 0;
}

SEPARATE void good_flush_setter() { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }

SEPARATE long bad_flushing(long)
{
    good_flush_setter();
    numbers = numbers * numbers;
    return 0;
}

SEPARATE void good_flushing()
{
    unsigned before = _mm_getcsr();
    good_flush_setter();
    numbers = numbers * numbers;
    _mm_setcsr(before);
}

SEPARATE __attribute__((target("avx2"))) __m256i good_wide_result(int value) { return _mm256_set1_epi32(value); }
SEPARATE __attribute__((target("avx2"))) void good_user_of_a_wide_result() { sink = good_wide_result(3)[3]; }

SEPARATE void bad_after_jumps()
{
    if (!setjmp(landing))
        descend(3, [] { longjmp(landing, 1); });
    asm volatile("not %r13");
}

SEPARATE void switch_stacks_by_hand()
{
    alignas(16) static void *words[4096];
    static void *here, *there = &words[4000];
    words[4006] = (void *)+[] { for (;;) descend(sink % 3 & 3, [] { good_switch(&there, &here); }); };
    for (int i = 0; i < 1000; i++)
        descend(i % 4, [] { good_switch(&here, &there); });
}

static void behave_on_x86()
{
    for (Kernel *kernel : {good_call_for_its_own_address, good_private_calls_with_unwind_entries})
        kernel(7);
    for (int i = 0; i < 3; i++)
        if (good_private_calls(0) != 1)
            exit(1);
    good_user_of_a_wide_result();
    static char stack[SIGNAL_STACK];
    take_signals(stack, [] { good_flushing(), good_mmx(0), good_direction(0), good_upper_halves(0); });
    switch_stacks_by_hand();
    std::thread([] { good_flush_setter(); }).join();
}

static void misbehave_on_x86()
{
    PLANT("Inline", bad_inline_assembly());
    PLANT("Jumps", bad_after_jumps());
    // The C library's call goes unwatched for the first function, and must not stay so for the second.
    static void *tree;
    tsearch(&tree, &tree, bad_comparison);
    tfind(&tree, &tree, [](const void *, const void *) { return 0; });
    PLANT("Callback", tfind(&tree, &tree, bad_comparison));
    PLANT("Direction", bad_direction(0));
    PLANT("Mmx", [] { for (volatile int i = 0; i < 100000; i = i + 1) bad_mmx(0); }());
    PLANT("X87", bad_x87_control(0));
    PLANT("Upper", bad_upper_halves(0));
}
