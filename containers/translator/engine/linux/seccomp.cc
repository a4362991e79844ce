// The program's seccomp filters. In the kernel they would judge the engine's own calls too, so they run here.
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "engine/dispatch.h"
#include "engine/linux/calls.h"
#include "engine/linux/signals.h"

namespace {

// In the ledger this follows the filter's instructions. A thread knows its newest filter by where that ends.
struct Filter {
    u32 older, length;

    const sock_filter *code() const
    {
        auto *end = (const sock_filter *)this;
        return end - length;
    }
};

constexpr u32 STRICT_MODE = ~0u;

const Filter &filter_ending_at(u32 end) { return ((const Filter *)(ledger->filters + end))[-1]; }

u32 compute(u32 operation, u32 left, u32 right)
{
    switch (operation) {
    case BPF_ADD: return left + right;
    case BPF_SUB: return left - right;
    case BPF_MUL: return left * right;
    case BPF_DIV: return left / right;
    case BPF_OR: return left | right;
    case BPF_AND: return left & right;
    case BPF_XOR: return left ^ right;
    case BPF_LSH: return left << right % 32;
    case BPF_RSH: return left >> right % 32;
    }
    return -left;
}

u32 jump_distance(const sock_filter &one, u32 left, u32 right)
{
    switch (BPF_OP(one.code)) {
    case BPF_JEQ: return left == right ? one.jt : one.jf;
    case BPF_JGT: return left > right ? one.jt : one.jf;
    case BPF_JGE: return left >= right ? one.jt : one.jf;
    case BPF_JSET: return left & right ? one.jt : one.jf;
    }
    return one.k;
}

u32 load(const sock_filter &one, const seccomp_data &call, const u32 *memory)
{
    switch (BPF_MODE(one.code)) {
    case BPF_ABS: return ((const u32 *)&call)[one.k / sizeof(u32)];
    case BPF_LEN: return sizeof call;
    case BPF_MEM: return memory[one.k];
    }
    return one.k;
}

// The kernel has checked the filter, so it stays in bounds and ends.
u32 run(const Filter &filter, const seccomp_data &call)
{
    u32 a = 0, x = 0, memory[BPF_MEMWORDS] = {};
    for (const sock_filter *one = filter.code();; one++) {
        const u32 operand = BPF_SRC(one->code) == BPF_X ? x : one->k;
        switch (BPF_CLASS(one->code)) {
        case BPF_LD: a = load(*one, call, memory); break;
        case BPF_LDX: x = load(*one, call, memory); break;
        case BPF_ST: memory[one->k] = a; break;
        case BPF_STX: memory[one->k] = x; break;
        case BPF_JMP: one += jump_distance(*one, a, operand); break;
        case BPF_RET: return BPF_RVAL(one->code) == BPF_A ? a : one->k;
        case BPF_MISC: BPF_MISCOP(one->code) == BPF_TAX ? x = a : a = x; break;
        case BPF_ALU:
            if (BPF_OP(one->code) == BPF_DIV && !operand)
                return SECCOMP_RET_KILL_THREAD;
            a = compute(BPF_OP(one->code), a, operand);
        }
    }
}

// The harshest answer wins, and among equals that of the newest filter.
u32 verdict_on(Thread *t, const seccomp_data &call)
{
    u32 verdict = SECCOMP_RET_ALLOW;
    for (u32 end = t->filter; end; end = filter_ending_at(end).older) {
        u32 answer = run(filter_ending_at(end), call);
        if (int(answer & SECCOMP_RET_ACTION_FULL) < int(verdict & SECCOMP_RET_ACTION_FULL))
            verdict = answer;
    }
    return verdict;
}

long trap(Thread *t, const seccomp_data &call, int data)
{
    constexpr int SENT_BY_SECCOMP = 1;
    Fault fault = {};
    fault.info.si_signo = SIGSYS;
    fault.info.si_code = SENT_BY_SECCOMP;
    fault.info.si_errno = data;
    fault.info.si_call_addr = (void *)call.instruction_pointer;
    fault.info.si_syscall = call.nr;
    fault.info.si_arch = call.arch;
    return deliver_fault(t, fault) ? t->reg(rax) : RESTART;
}

long add_filter(Thread *t, u32 flags, const sock_fprog *given)
{
    sock_filter code[1 + BPF_MAXINSNS] = {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    u32 length = 0;
    bool is_readable = guarded([&] {
        length = given->len;
        std::copy_n(given->filter, length <= BPF_MAXINSNS ? length : 0, code + 1);
    });
    if (!is_readable || !length || length > BPF_MAXINSNS)
        return sys(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, given);
    if (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)
        refuse("hands its system calls to a seccomp supervisor");
    // The kernel checks the filter and the right to install it, but never gets past our first instruction.
    sock_fprog harmless = {u16(1 + length), code};
    if (long error = sys(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &harmless))
        return error;

    const u32 size = length * sizeof *code + sizeof(Filter), end = ledger->filter_bytes += size;
    if (end > sizeof ledger->filters)
        refuse("installs more seccomp filters than the translator has room for");
    memcpy(ledger->filters + end - size, code + 1, size - sizeof(Filter));
    ((Filter *)(ledger->filters + end))[-1] = {t->filter, length};
    Locked locked;
    for (Thread *each = threads; each; each = each->next)
        if (each == t || flags & SECCOMP_FILTER_FLAG_TSYNC)
            each->filter = end;
    return 0;
}

}  // namespace

long control_filters(Thread *t, u32 operation, u32 flags, u64 argument)
{
    if (operation == SECCOMP_SET_MODE_FILTER)
        return add_filter(t, flags, (const sock_fprog *)argument);
    if (operation != SECCOMP_SET_MODE_STRICT || flags || argument)
        return pass_on(SYS_seccomp, {operation, flags, argument});
    // The two modes exclude each other, and most containers start with a filter.
    if (sys(SYS_prctl, PR_GET_SECCOMP) != SECCOMP_MODE_DISABLED)
        return -EINVAL;
    t->filter = STRICT_MODE;
    return 0;
}

std::optional<long> apply_filters(Thread *t, int number, const Arguments &arguments)
{
    constexpr u32 LAST_ERROR = PAGE - 1;
    if (t->filter == STRICT_MODE) {
        if (number != SYS_read && number != SYS_write && number != SYS_exit && number != SYS_rt_sigreturn)
            sys(SYS_tgkill, sys(SYS_getpid), sys(SYS_gettid), SIGKILL);
        return {};
    }
    seccomp_data call = {.nr = number, .arch = AUDIT_ARCH_X86_64, .instruction_pointer = t->pc};
    std::ranges::copy(arguments, call.args);
    const u32 verdict = verdict_on(t, call), data = verdict & SECCOMP_RET_DATA;
    switch (verdict & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW: case SECCOMP_RET_LOG: return {};
    case SECCOMP_RET_ERRNO: return -long(std::min(data, LAST_ERROR));
    case SECCOMP_RET_TRACE: case SECCOMP_RET_USER_NOTIF: return -ENOSYS;
    case SECCOMP_RET_TRAP: return trap(t, call, data);
    case SECCOMP_RET_KILL_THREAD:
        if (has_other_threads(t))
            return end_thread(t, 0);
    }
    report_abort(t, SIGSYS);
    dump_core(t, SIGSYS);
}
