// LeakSanitizer stops the threads of its own process with ptrace, to read their registers. That is served here.
// A debugger would see the engine and not the program, so it is refused.
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "engine/dispatch.h"
#include "engine/linux/calls.h"
#include "engine/record.h"

namespace {

using Saved = unsigned long long user_regs_struct::*;
using R = user_regs_struct;
constexpr Saved SLOTS[] = {&R::rax, &R::rcx, &R::rdx, &R::rbx, &R::rsp, &R::rbp, &R::rsi, &R::rdi,
                           &R::r8,  &R::r9,  &R::r10, &R::r11, &R::r12, &R::r13, &R::r14, &R::r15};

Thread *thread_with(int id)
{
    Locked locked;
    Thread *t = threads;
    while (t && !(t->is_busy && t->id == id))
        t = t->next;
    return t;
}

// A thread that was stopped with the lock would keep the tracer from translating anything.
long attach(int id)
{
    Locked locked;
    long error = sys(SYS_ptrace, PTRACE_ATTACH, id, 0, 0);
    siginfo_t stop;
    while (!error && sys(SYS_waitid, P_PID, id, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL, nullptr) == -EINTR) {}
    return error;
}

// In translated code the host's registers are the program's, and it is on the program's stack.
void correct(Thread *t, user_regs_struct &registers)
{
    if (is_in_cache(registers.rip)) {
        registers.rip = with_lock([&] { return block_holding(registers.rip)->pc; });
    } else if (registers.rsp < t->stack_top && t->stack_top - registers.rsp < THREAD_STACKS_SIZE) {
        for (int reg = rax; reg <= r15; reg++)
            registers.*SLOTS[reg] = t->reg(reg);
        registers.rip = t->pc;
    }
}

}  // namespace

long trace(const Arguments &arguments)
{
    auto [request, id, address, data, unused, also_unused] = arguments;
    Thread *t = request == PTRACE_TRACEME ? nullptr : thread_with(id);
    // That tracer is a process of its own in the same memory. A thread that it asks for may just have ended.
    bool is_tracer = !this_thread()->is_vfork_child && !owns_image();
    if (!t && (request == PTRACE_TRACEME || !is_tracer))
        refuse("is a debugger, or runs under one");
    if (request == PTRACE_ATTACH)
        return t ? attach(id) : -ESRCH;
    long result = sys(SYS_ptrace, request, id, address, data);
    if (t && result == 0 && request == PTRACE_GETREGS)
        correct(t, *(user_regs_struct *)data);
    if (t && result == 0 && request == PTRACE_GETREGSET && address == NT_PRSTATUS &&
        ((iovec *)data)->iov_len == sizeof(user_regs_struct))
        correct(t, *(user_regs_struct *)((iovec *)data)->iov_base);
    return result;
}
