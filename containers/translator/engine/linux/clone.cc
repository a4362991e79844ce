// New threads and processes.
#include <sched.h>

#include "engine/dispatch.h"
#include "engine/linux/calls.h"
#include "engine/linux/signals.h"
#include "engine/record.h"
#include "vector/vector.h"

extern "C" long start_thread(u64 flags, u64 stack, u64 parent_tid, u64 child_tid, u64 tls, Thread *child);

[[gnu::used]] static void define_start_thread()
{
    asm(R"(
    .pushsection .text.clone, "ax"
start_thread:
    mov %%rcx, %%r10
    mov %0, %%eax
    syscall
    test %%eax, %%eax
    jz .Lin_child
    ret
.Lin_child:
    mov %%r9, %%rdi
    call run_thread
    .popsection
    )" : : "i"(SYS_clone));
}

// The lock is held across the fork, so that the child's copy of the cache is whole.
static long fork_process(Thread *t, const CloneRequest &request)
{
    Locked locked;
    int child_image = take_image_for_fork();
    long pid = sys(SYS_clone, request.flags & ~CLONE_VFORK, 0, request.parent_tid, request.child_tid, request.tls);
    if (pid != 0) {
        // The launcher frees the image of a process that does not exist. The child may have ended already, so
        // only it may write its id where the fork succeeded.
        if (is_error(pid))
            ledger->images[child_image].is_replaced = true;
        return pid;
    }
    threads = t;
    has_threads = false;
    t->next = nullptr;
    t->id = sys(SYS_gettid);
    t->is_vfork_child = false;
    t->reported_crash = t->fault_frame = 0;
    if (request.stack)
        t->reg(rsp) = request.stack;
    adopt_image(child_image);
    map_counters(t);
    return 0;
}

static void inherit(Thread *child, Thread *parent, const CloneRequest &request)
{
    vector::settle(parent);
    vector::settle(child);
    memcpy(child->cpu.gen_reg, parent->cpu.gen_reg, sizeof parent->cpu.gen_reg);
    memcpy((void *)child->cpu.vmm, parent->cpu.vmm, sizeof parent->cpu.vmm);
    memcpy(child->cpu.opmask, parent->cpu.opmask, sizeof parent->cpu.opmask);
    child->cpu.mxcsr = parent->cpu.mxcsr;
    child->protection_keys = parent->protection_keys;
    child->flags = parent->flags;
    child->pc = parent->pc;
    child->mask = parent->mask;
    child->reg(rax) = 0;
    if (request.stack)
        child->reg(rsp) = request.stack;
    child->is_vfork_child = request.flags & CLONE_VFORK;
    if (child->is_vfork_child)
        child->altstack = parent->altstack;
    child->actions = parent->actions;
    if (!(request.flags & CLONE_SIGHAND))
        child->actions = (Action *)memcpy(child->own_actions, parent->actions, sizeof child->own_actions);
}

// A vfork child is a thread too, with signal actions of its own.
static long share_memory(Thread *t, const CloneRequest &request)
{
    Thread *child = with_lock([&] {
        has_threads |= !(request.flags & CLONE_VFORK);
        return new_thread();
    });
    inherit(child, t, request);
    long id = start_thread(request.flags, child->stack_top, request.parent_tid, request.child_tid, request.tls, child);
    if (is_error(id) || request.flags & CLONE_VFORK)
        child->is_busy = false;
    return id;
}

static bool block_all_signals()
{
    return interruptible(SYS_rt_sigprocmask, SIG_SETMASK, &ALL_SIGNALS, nullptr, sizeof ALL_SIGNALS) != RESTART;
}

long clone_thread_or_process(Thread *t, const CloneRequest &request)
{
    if (request.flags & (CLONE_NEWPID | CLONE_NEWIPC))
        refuse("creates a PID or IPC namespace");
    if (!block_all_signals())
        return RESTART;
    long result = request.flags & CLONE_VM ? share_memory(t, request) : fork_process(t, request);
    set_host_mask(t->mask);
    return result;
}

long end_thread(Thread *t, int status)
{
    if (!block_all_signals())
        return RESTART;
    // From the store on, the stack may be another thread's. A vfork child's state is freed by its parent.
    asm volatile("movl %1, %0; syscall" : "=m"(t->is_busy) : "r"(int(t->is_vfork_child)), "a"(SYS_exit), "D"(status));
    __builtin_unreachable();
}
