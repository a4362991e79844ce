// The program's system calls. Most go to the kernel unchanged.
#include "engine/linux/calls.h"

#include <asm/prctl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "engine/dispatch.h"
#include "engine/linux/signals.h"
#include "engine/pages.h"
#include "engine/xsave.h"

extern "C" long checked_call(const u64 *arguments, long number);

// The signal handler moves a thread that is between the check and the end of SYSCALL to the restart, and the kernel
// puts a call that is to be restarted there too. So no call blocks while a signal is held.
[[gnu::used]] static void define_checked_call()
{
    asm(R"(
    .pushsection .text.calls, "ax"
    .globl interruptible_start, interruptible_end, interruptible_restart
checked_call:
    mov %%rsi, %%rax
    mov 8(%%rdi), %%rsi
    mov 16(%%rdi), %%rdx
    mov 24(%%rdi), %%r10
    mov 32(%%rdi), %%r8
    mov 40(%%rdi), %%r9
    mov (%%rdi), %%rdi
interruptible_start:
    cmpl $0, %%gs:%c[pending]
    jne interruptible_restart
    syscall
interruptible_end:
    ret
interruptible_restart:
    mov $%c[restart], %%rax
    ret
    .popsection
    )" : : [pending] "i"(AT(pending)), [restart] "i"(RESTART));
}

long interruptible(long number, const Arguments &arguments) { return checked_call(arguments.data(), number); }

bool read_string(Text &to, const char *from)
{
    return guarded([&] { to << from; });
}

static long answer(u64 place, u64 value)
{
    return guarded([=] { *(u64 *)place = value; }) ? 0 : -EFAULT;
}

static long allow_tiles(u64 component)
{
    if (component != TILE_DATA || !(chip->xcr0 & state_bit(TILE_DATA)))
        return -EOPNOTSUPP;
    Locked locked;
    // Linux refuses if the signal stack of any thread has no room for the tiles.
    for (Thread *each = threads; each; each = each->next)
        if (each->is_busy && each->altstack.ss_size && each->altstack.ss_size < least_signal_stack())
            return -ENOSPC;
    may_use_tiles = true;
    for (Thread *each = threads; each; each = each->next)
        each->amx.xfd = 0;
    return 0;
}

static long control_architecture(int what, u64 argument)
{
    constexpr int FIRST_OF_SHADOW_STACKS = 0x5001;
    switch (what) {
    case ARCH_SET_GS: refuse("sets up its own GS segment");
    case ARCH_GET_GS: return answer(argument, 0);
    case ARCH_SET_CPUID: return -ENODEV;
    case ARCH_GET_XCOMP_SUPP: return answer(argument, chip->xcr0);
    case ARCH_GET_XCOMP_PERM: return answer(argument, chip->xcr0 & ~(may_use_tiles ? 0 : state_bit(TILE_DATA)));
    case ARCH_REQ_XCOMP_PERM: return allow_tiles(argument);
    }
    return what >= FIRST_OF_SHADOW_STACKS ? -EINVAL : sys(SYS_arch_prctl, what, argument);
}

static long control_process(Thread *t, const Arguments &a)
{
    constexpr int SET_MDWE = 65, GET_MDWE = 66;
    const int what = a[0];
    if (what == PR_SET_SECCOMP && a[1] == SECCOMP_MODE_STRICT)
        return control_filters(t, SECCOMP_SET_MODE_STRICT, 0, 0);
    if (what == PR_SET_SECCOMP && a[1] == SECCOMP_MODE_FILTER)
        return control_filters(t, SECCOMP_SET_MODE_FILTER, 0, a[2]);
    if (what != SET_MDWE && what != GET_MDWE)
        return pass_on(SYS_prctl, a);
    // An old kernel has neither.
    if (long kernels = sys(SYS_prctl, GET_MDWE, 0, 0, 0, 0))
        return kernels;
    return what == SET_MDWE ? deny_exec_gain(a) : exec_denial;
}

// Linux hands out no keys on a chip that lacks them.
static long call_with_key(long number, const Arguments &a)
{
    constexpr int NO_KEY = -1;
    const bool has_keys = chip->has[BX_ISA_PKU];
    if (number == SYS_pkey_mprotect)
        return has_keys || int(a[3]) == NO_KEY ? protect_memory(number, a) : -EINVAL;
    return has_keys ? pass_on(number, a) : number == SYS_pkey_alloc ? -ENOSPC : -EINVAL;
}

// The launcher knows processes by their ids, and they find it by the id of its segment.
static long leave_namespaces(u64 flags)
{
    long result = sys(SYS_unshare, flags);
    if (result == 0 && flags & (CLONE_NEWPID | CLONE_NEWIPC))
        refuse("creates a PID or IPC namespace");
    return result;
}

// The kernel does not fault on a guarded page, but fails. A read would then stop short, so its guards go first.
long pass_on(long number, const Arguments &a)
{
    if (guarded_page_count && (number == SYS_read || number == SYS_pread64 || number == SYS_recvfrom))
        with_lock([&] { lift_guards(a[1], a[1] + a[2]); });
    long result = interruptible(number, a);
    if (result == -EFAULT && guarded_page_count && with_lock([] { return lift_guards(0, ~0ul); }))
        return interruptible(number, a);
    return result;
}

static long write_and_notice(long number, const Arguments &a)
{
    long written = interruptible(number, a);
    if (written <= 0)
        return written;
    notice_write(a[0], number == SYS_write || number == SYS_writev ? AT_POSITION : a[3], written);
    if (number == SYS_write)
        notice_output(a[0], (const char *)a[1], written);
    long rest = number == SYS_writev ? written : 0;
    for (auto *part = (const iovec *)a[1]; rest > 0; rest -= part++->iov_len)
        notice_output(a[0], (const char *)part->iov_base, std::min<u64>(part->iov_len, rest));
    return written;
}

static long serve(Thread *t, long number, const Arguments &a)
{
    if (t->filter)
        if (std::optional<long> result = apply_filters(t, number, a))
            return *result;
    switch (number) {
    case SYS_rt_sigaction:
        return a[3] != sizeof t->mask ? -EINVAL : set_action(t, a[0], (Action *)a[1], (Action *)a[2]);
    case SYS_rt_sigprocmask: return a[3] != sizeof t->mask ? -EINVAL : set_mask(t, a[0], (u64 *)a[1], (u64 *)a[2]);
    case SYS_sigaltstack: return set_altstack(t, (stack_t *)a[0], (stack_t *)a[1]);
    case SYS_rt_sigreturn: return return_from_handler(t);
    case SYS_rt_sigpending: case SYS_rt_sigtimedwait: return call_under_real_mask(t, number, a);
    case SYS_rt_sigsuspend: case SYS_ppoll: case SYS_pselect6: case SYS_epoll_pwait: case SYS_epoll_pwait2:
    case SYS_io_pgetevents:
        return wait_under_own_mask(t, number, a);

    case SYS_fork: return clone_thread_or_process(t, {.flags = SIGCHLD});
    case SYS_vfork: return clone_thread_or_process(t, {.flags = CLONE_VM | CLONE_VFORK | SIGCHLD});
    case SYS_clone: return clone_thread_or_process(t, {a[0], a[1], a[2], a[3], a[4]});
    case SYS_exit: return end_thread(t, a[0]);
    case SYS_exit_group: return end_process(a[0]);
    case SYS_execve: return execute(t, AT_FDCWD, (char *)a[0], (char **)a[1], (char **)a[2], 0);
    case SYS_execveat: return execute(t, a[0], (char *)a[1], (char **)a[2], (char **)a[3], a[4]);
    case SYS_unshare: return leave_namespaces(a[0]);
    case SYS_arch_prctl: return control_architecture(a[0], a[1]);
    case SYS_prctl: return control_process(t, a);
    case SYS_seccomp: return control_filters(t, a[0], a[1], a[2]);
    case SYS_getrlimit: return a[1] ? change_limit(0, a[0], nullptr, (rlimit *)a[1]) : -EFAULT;
    case SYS_setrlimit: return a[1] ? change_limit(0, a[0], (rlimit *)a[1], nullptr) : -EFAULT;
    case SYS_prlimit64: return change_limit(a[0], a[1], (rlimit *)a[2], (rlimit *)a[3]);
    case SYS_ptrace: return trace(a);
    // C libraries do without these. The handler of an aborted rseq could never match an address in the cache.
    case SYS_clone3: case SYS_rseq: return -ENOSYS;

    case SYS_mmap: return map_memory(a[0], a[1], a[2], a[3], a[4], a[5]);
    case SYS_munmap: return unmap_memory(a[0], a[1]);
    case SYS_mprotect: return protect_memory(number, a);
    case SYS_pkey_alloc: case SYS_pkey_free: case SYS_pkey_mprotect: return call_with_key(number, a);
    case SYS_mremap: return move_memory(a);
    case SYS_brk: return move_break(a[0]);
    case SYS_madvise: return advise(a);
    case SYS_shmat: return attach_memory(a);
    case SYS_shmdt: return detach_memory(a[0]);
    // Without the flag, this would ask for every page of the engine's vast and empty tables.
    case SYS_mlockall: return sys(number, a[0] ? a[0] | MCL_ONFAULT : 0);

    case SYS_open: case SYS_creat: case SYS_readlink: case SYS_stat: case SYS_lstat: case SYS_access:
        return call_with_path(number, a, 0);
    case SYS_openat: case SYS_openat2: case SYS_readlinkat: case SYS_newfstatat: case SYS_statx: case SYS_faccessat:
    case SYS_faccessat2:
        return call_with_path(number, a, 1);
    case SYS_getdents64: return list_folder(a);
    case SYS_write: case SYS_writev: case SYS_pwrite64: case SYS_pwritev: case SYS_pwritev2:
        return write_and_notice(number, a);
    }
    return pass_on(number, a);
}

void system_call(Thread *t)
{
    if (t->fault_frame)
        follow_handler(t);
    long number = int(t->reg(rax));
    t->reg(rcx) = t->pc;
    t->reg(r11) = t->flags;
    Arguments arguments = {t->reg(rdi), t->reg(rsi), t->reg(rdx), t->reg(r10), t->reg(r8), t->reg(r9)};
    u64 next = t->pc;
    long result = t->pending ? RESTART : serve(t, number, arguments);
    follow_writers();
    // A return from a handler restores RAX, which may hold any value.
    if (result != RESTART || (number == SYS_rt_sigreturn && t->pc != next)) {
        t->reg(rax) = result;
        return;
    }
    Block *block = exit_of(t)->block;
    with_lock([=] { leave_block(t, block, block->count - 1, true); });
}
