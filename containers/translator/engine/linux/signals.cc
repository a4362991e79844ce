#include "engine/linux/signals.h"

#include <sys/prctl.h>
#include <ucontext.h>

#include "engine/dispatch.h"
#include "engine/instruction.h"
#include "engine/pages.h"

// The engine catches these even where the program does not, to name the cause and to leave a useful core file.
constexpr u64 DUMPS_CORE = FAULTS | signal_bit(SIGABRT) | signal_bit(SIGTRAP);

extern "C" void host_restorer();
[[gnu::used]] static void define_restorer()
{
    asm(R"(
    .pushsection .text.restorer, "ax"
    .globl host_restorer
host_restorer:
    mov %0, %%eax
    syscall
    .popsection
    )" : : "i"(SYS_rt_sigreturn));
}

void set_host_mask(u64 mask)
{
    mask &= ~signal_bit(SIGSEGV);
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
}

static Write answer_write(const siginfo_t &info, u64 pc)
{
    if (info.si_signo != SIGSEGV || info.si_code != SEGV_ACCERR)
        return Write::forbidden;
    Locked locked;
    return allow_write((u64)info.si_addr, is_in_cache(pc) ? block_holding(pc) : nullptr);
}

// A program may turn RDTSC off for itself, and the engine still needs it.
static bool read_time_for_engine(greg_t *registers)
{
    Instruction one;
    decode(one, registers[REG_RIP], LONGEST_INSTRUCTION);
    if (one.id() != BX_IA_RDTSC && one.id() != BX_IA_RDTSCP)
        return false;
    u32 processor;
    sys(SYS_prctl, PR_SET_TSC, PR_TSC_ENABLE);
    u64 time = __rdtscp(&processor);
    sys(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
    registers[REG_RAX] = u32(time);
    registers[REG_RDX] = time >> 32;
    if (one.id() == BX_IA_RDTSCP)
        registers[REG_RCX] = processor;
    registers[REG_RIP] = (greg_t)one.end;
    return true;
}

static void on_fault(Thread *t, const siginfo_t &info, greg_t *registers)
{
    constexpr greg_t WAS_WRITE = 2;
    greg_t &pc = registers[REG_RIP];
    if (registers[REG_TRAPNO] == BX_GP_EXCEPTION && !is_in_cache(pc) && read_time_for_engine(registers))
        return;
    bool is_poll = (u64)info.si_addr - ((u64)t + COUNTERS) < COUNTER_BYTES;
    Write write = !is_poll && registers[REG_ERR] & WAS_WRITE ? answer_write(info, pc) : Write::forbidden;
    if (write == Write::allowed)
        return;
    if (t->recovery) {
        pc = (greg_t)abandon_guarded_action;
        return;
    }
    t->fault = write == Write::forbidden ? Fault{info, u64(registers[REG_TRAPNO]), u64(registers[REG_ERR])} : Fault{};
    t->faulting_host_pc = pc;
    if (is_in_cache(pc)) {
        t->exit = host_fault_exit;
        pc = (greg_t)to_engine;
    } else if (t->is_emulating) {
        registers[REG_RDI] = (greg_t)after_emulated_fault;
        pc = (greg_t)restart_engine;
    } else {
        die(Text() << "the translator crashed with signal " << info.si_signo << " at " << Hex{u64(pc)}
                   << ", on the address " << Hex{(u64)info.si_addr} << ", while the program was at " << Hex{t->pc});
    }
}

// Holds one signal and blocks the rest. The next block's counter then faults, and a system call does not start.
static void hold(Thread *t, const siginfo_t &info, ucontext_t *context)
{
    t->pending_info = info;
    t->pending = info.si_signo;
    *(u64 *)&context->uc_sigmask = ~signal_bit(SIGSEGV) & ~(FAULTS & ~signal_bit(info.si_signo));
    close_counters(t);
    greg_t &pc = context->uc_mcontext.gregs[REG_RIP];
    if (pc >= (greg_t)interruptible_start && pc < (greg_t)interruptible_end)
        pc = (greg_t)interruptible_restart;
}

static void on_signal(int number, siginfo_t *info, ucontext_t *context)
{
    // The kernel leaves the program's alignment check on.
    __builtin_ia32_writeeflags_u64(0);
    Thread *t = this_thread();
    if (number == SIGTRAP && info->si_code == TRAP_TRACE)
        refuse("steps through itself with the trap flag");
    if (signal_bit(number) & FAULTS && info->si_code > 0)
        on_fault(t, *info, context->uc_mcontext.gregs);
    else if (number == SIGSEGV && t->pending)
        t->deferred_segv = *info;
    else
        hold(t, *info, context);
}

static void install(int number, const Action &action)
{
    constexpr u64 HAS_RESTORER = 0x04000000, KEPT = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
    bool is_ours = action.handler > IGNORING_HANDLER || signal_bit(number) & FAULTS ||
                   (action.handler == DEFAULT_HANDLER && signal_bit(number) & DUMPS_CORE);
    Action host = {.handler = is_ours ? (u64)on_signal : action.handler,
                   .flags = (action.flags & KEPT) | SA_SIGINFO | SA_ONSTACK | HAS_RESTORER,
                   .restorer = (u64)host_restorer,
                   .mask = ALL_SIGNALS};
    sys(SYS_rt_sigaction, number, &host, nullptr, sizeof host.mask);
}

// An exec leaves each signal either at its default or ignored. The kernel is asked which when that first matters.
constexpr u64 NOT_ASKED = ~0ul;

static Action &action_of(Thread *t, int number)
{
    Action &action = t->actions[number];
    if (action.flags == NOT_ASKED)
        sys(SYS_rt_sigaction, number, nullptr, &action, sizeof action.mask);
    return action;
}

void start_signals(Thread *t)
{
    t->actions = t->own_actions;
    sys(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &t->mask, sizeof t->mask);
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        t->actions[number].flags = NOT_ASKED;
        if (signal_bit(number) & DUMPS_CORE)
            install(number, action_of(t, number));
    }
}

long set_action(Thread *t, int number, const Action *wanted, Action *old)
{
    if (number < 1 || number > LAST_SIGNAL || (wanted && signal_bit(number) & UNBLOCKABLE))
        return -EINVAL;
    Action before = action_of(t, number), after;
    if (wanted) {
        if (!guarded([&] { after = *wanted; }))
            return -EFAULT;
        after.flags = u32(after.flags);
        after.mask &= ~UNBLOCKABLE;
        install(number, t->actions[number] = after);
    }
    return !old || guarded([&] { *old = before; }) ? 0 : -EFAULT;
}

static void resend_deferred(Thread *t)
{
    siginfo_t info = t->deferred_segv;
    if (std::exchange(t->deferred_segv.si_signo, 0))
        sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), sys(SYS_gettid), SIGSEGV, &info);
}

long set_mask(Thread *t, int how, const u64 *wanted, u64 *old)
{
    u64 before = t->mask, given;
    if (wanted) {
        if (!guarded([&] { given = *wanted; }))
            return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
            return -EINVAL;
        u64 mask = (how == SIG_BLOCK ? before | given : how == SIG_UNBLOCK ? before & ~given : given) & ~UNBLOCKABLE;
        u64 host = mask & ~signal_bit(SIGSEGV);
        if (interruptible(SYS_rt_sigprocmask, SIG_SETMASK, &host, nullptr, sizeof host) == RESTART)
            return RESTART;
        t->mask = mask;
        if (!(mask & signal_bit(SIGSEGV)))
            resend_deferred(t);
    }
    return !old || guarded([&] { *old = before; }) ? 0 : -EFAULT;
}

long call_under_real_mask(Thread *t, long number, const Arguments &arguments)
{
    static constexpr u64 SEGV = signal_bit(SIGSEGV);
    if (!(t->mask & SEGV))
        return pass_on(number, arguments);
    if (interruptible(SYS_rt_sigprocmask, SIG_BLOCK, &SEGV, nullptr, sizeof SEGV) == RESTART)
        return RESTART;
    resend_deferred(t);
    long result = pass_on(number, arguments);
    sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &SEGV, nullptr, sizeof SEGV);
    return result;
}

long set_altstack(Thread *t, const stack_t *wanted, stack_t *old)
{
    constexpr u64 LEAST_SIZE = 2048;
    stack_t before = t->altstack, after;
    before.ss_flags |= is_on_altstack(t) ? SS_ONSTACK : 0;
    if (wanted) {
        if (!guarded([&] { after = *wanted; }))
            return -EFAULT;
        if (is_on_altstack(t))
            return -EPERM;
        if (after.ss_flags & ~(SS_DISABLE | SS_ONSTACK | DISARMS_ITSELF))
            return -EINVAL;
        if (!(after.ss_flags & SS_DISABLE) && after.ss_size < (may_use_tiles ? least_signal_stack() : LEAST_SIZE))
            return -ENOMEM;
        after.ss_flags &= ~SS_ONSTACK;
        t->altstack = after.ss_flags & SS_DISABLE ? stack_t{.ss_flags = SS_DISABLE} : after;
    }
    return !old || guarded([&] { *old = before; }) ? 0 : -EFAULT;
}

static void act_by_default(Thread *t, int number)
{
    // Libraries such as GMP raise the signal of a fault themselves.
    if (signal_bit(number) & DUMPS_CORE) {
        report_abort(t, number);
        dump_core(t, number);
    }
    sys(SYS_tgkill, sys(SYS_getpid), sys(SYS_gettid), number);
}

static void run_handler(Thread *t, const Fault &cause, u64 mask_after)
{
    int number = cause.info.si_signo;
    Action action = t->actions[number];
    if (!enter_handler(t, cause, mask_after)) {
        if (signal_bit(number) & FAULTS && cause.info.si_code > 0)
            report_crash(t);
        dump_core(t, SIGSEGV);
    }
    t->mask |= action.mask | (action.flags & SA_NODEFER ? 0 : signal_bit(number));
    if (action.flags & SA_RESETHAND) {
        t->actions[number].handler = DEFAULT_HANDLER;
        install(number, t->actions[number]);
    }
}

static bool asks_to_stop(const siginfo_t &info)
{
    constexpr u64 STOPS = signal_bit(SIGTERM) | signal_bit(SIGINT) | signal_bit(SIGHUP) | signal_bit(SIGQUIT);
    return signal_bit(info.si_signo) & STOPS && info.si_pid != sys(SYS_getpid);
}

static void deliver_pending_under(Thread *t, u64 mask)
{
    const u64 handler = t->actions[t->pending].handler;
    was_told_to_stop |= asks_to_stop(t->pending_info);
    if (t->pending == SIGSEGV && mask & signal_bit(SIGSEGV))
        t->deferred_segv = t->pending_info;
    else if (handler > IGNORING_HANDLER)
        run_handler(t, {.info = t->pending_info}, std::exchange(t->mask, mask));
    else if (handler == DEFAULT_HANDLER)
        act_by_default(t, t->pending);
    open_counters(t);
    t->pending = 0;
    set_host_mask(t->mask);
    if (!(t->mask & signal_bit(SIGSEGV)))
        resend_deferred(t);
}

void deliver_pending(Thread *t) { deliver_pending_under(t, t->mask); }

static const u64 *mask_of_wait(long number, const Arguments &arguments)
{
    switch (number) {
    case SYS_rt_sigsuspend: return (const u64 *)arguments[0];
    case SYS_ppoll: return (const u64 *)arguments[3];
    case SYS_epoll_pwait: case SYS_epoll_pwait2: return (const u64 *)arguments[4];
    }
    // The others have no argument left for the mask's size, so theirs points to both.
    return arguments[5] ? *(const u64 **)arguments[5] : nullptr;
}

// The handler runs under the wait's mask, and its return brings back the earlier one.
long wait_under_own_mask(Thread *t, long number, const Arguments &arguments)
{
    long result = call_under_real_mask(t, number, arguments);
    if (result != -EINTR || !t->pending)
        return result;
    u64 mask = t->mask;
    guarded([&] {
        if (const u64 *given = mask_of_wait(number, arguments))
            mask = *given & ~UNBLOCKABLE;
    });
    t->reg(rax) = result;
    deliver_pending_under(t, mask);
    return t->reg(rax);
}

bool deliver_fault(Thread *t, const Fault &given)
{
    Fault fault = given;
    int number = fault.info.si_signo;
    set_host_mask(ALL_SIGNALS);
    if (t->pending)
        return false;
    bool is_crash = signal_bit(number) & FAULTS;
    if (is_crash)
        remember_fault(t, fault);
    if (t->actions[number].handler <= IGNORING_HANDLER || t->mask & signal_bit(number)) {
        if (is_crash)
            report_crash(t);
        else
            report_abort(t, number);
        dump_core(t, number);
    }
    run_handler(t, fault, t->mask);
    if (is_crash)
        watch_handler(t);
    set_host_mask(t->mask);
    return true;
}
