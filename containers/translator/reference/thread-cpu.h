// This header is forced into every file that uses Bochs. It turns Bochs's one global CPU into that of the calling
// thread, with no patch. GS points at the thread's state, whose first word points at its CPU.
#pragma once

class BX_CPU_C;

inline __attribute__((always_inline)) BX_CPU_C *thread_cpu()
{
    BX_CPU_C *cpu;
    asm("mov %%gs:0, %0" : "=r"(cpu));
    return cpu;
}

#define bx_cpu (*thread_cpu())
