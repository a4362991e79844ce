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

bool was_told_to_stop;

bool owns_image() { return sys(SYS_getpid) == ledger->images[image].pid; }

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
    t->reported_crash = t->fault_frame = t->deferred_segv.si_signo = 0;
    t->amx.clear_tiles();
    was_told_to_stop = false;
    if (exec_denial & DENIAL_IS_NOT_INHERITED)
        exec_denial = 0;
    if (request.stack)
        t->reg(rsp) = request.stack;
    adopt_image(child_image);
    map_counters(t);
    ledger->images[image].is_at_work = true;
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
    // Linux copies the shapes of the tiles, and not their contents.
    child->amx.palette_id = parent->amx.palette_id;
    child->amx.start_row = parent->amx.start_row;
    std::ranges::copy(parent->amx.tilecfg, child->amx.tilecfg);
    child->filter = parent->filter;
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
    // Another process may outlive the image's own, and the launcher must then wait for its counts.
    if (!(request.flags & (CLONE_THREAD | CLONE_VFORK)))
        child->record->sharer = UNBORN;
    long id = start_thread(request.flags, child->stack_top, request.parent_tid, request.child_tid, request.tls, child);
    if (is_error(id))
        child->record->sharer = 0;
    if (is_error(id) || request.flags & CLONE_VFORK)
        child->is_busy = false;
    return id;
}

static bool block_all_signals()
{
    return interruptible(SYS_rt_sigprocmask, SIG_SETMASK, &ALL_SIGNALS, nullptr, sizeof ALL_SIGNALS) != RESTART;
}

// The launcher knows processes by their ids, and they find it by the id of its segment. But most containers forbid
// new namespaces, and programs go on without them.
static long try_namespaces(u64 flags)
{
    constexpr u64 NAMESPACES =
        CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUSER | CLONE_NEWUTS;
    long child = sys(SYS_clone, flags & NAMESPACES, 0, 0, 0, 0);
    if (child == 0)
        sys(SYS_exit_group, 0);
    if (!is_error(child))
        refuse("creates a PID or IPC namespace");
    return child;
}

long clone_thread_or_process(Thread *t, const CloneRequest &request)
{
    if (!block_all_signals())
        return RESTART;
    long result;
    if (request.flags & (CLONE_NEWPID | CLONE_NEWIPC))
        result = try_namespaces(request.flags);
    else
        result = request.flags & CLONE_VM ? share_memory(t, request) : fork_process(t, request);
    set_host_mask(t->mask);
    return result;
}

void finish_work()
{
    if (owns_image())
        ledger->images[image].is_at_work = false;
}

long end_process(int status)
{
    if (!block_all_signals())
        return RESTART;
    // Runtimes such as the JVM catch SIGTERM to clean up, and then fail. That is a killed process too.
    if (!was_told_to_stop || u8(status) == 0)
        finish_work();
    return sys(SYS_exit_group, status);
}

bool has_other_threads(Thread *t)
{
    Locked locked;
    for (Thread *each = threads; each; each = each->next)
        if (each != t && each->is_busy && !each->is_vfork_child && !each->record->sharer)
            return true;
    return false;
}

long end_thread(Thread *t, int status)
{
    if (!block_all_signals())
        return RESTART;
    if (!has_other_threads(t))
        finish_work();
    t->record->sharer = 0;
    // From the store on, the stack may be another thread's. A vfork child's state is freed by its parent.
    asm volatile("movl %1, %0; syscall" : "=m"(t->is_busy) : "r"(int(t->is_vfork_child)), "a"(SYS_exit), "D"(status));
    __builtin_unreachable();
}
