/*
 * Trap code that was written and is then run without a flush. This is part of linux-user/main.c.
 *
 * QEMU itself notices every store, which a real instruction cache does not. So each page of code has a copy that only
 * a flush updates, and a block whose bytes differ from that copy raises SIGILL. The mmap lock guards all of this.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "accel/tcg/cpu-loop.h"
#include "accel/tcg/getpc.h"
#include "exec/helper-head.h.inc"
#include "exec/mmap-lock.h"
#include "exec/translation-block.h"
#include "qemu/interval-tree.h"
#include "tcg/tcg-op-common.h"
#include "user/selfmap.h"
#include "../counter.h"
#include "chip.h"

enum { COPY_SIZE = 4096, LONGEST_WAIT_US = 2 * G_USEC_PER_SEC, PAUSE_US = 1000 };

typedef struct {
    IntervalTreeNode range;
    /* A copy from before the latest flush of everything is void. */
    unsigned flushes;
    uint8_t bytes[COPY_SIZE];
} CodeCopy;

static IntervalTreeRoot code_copies;
/*
 * Linux flushes a page when it first becomes executable, so a copy usually starts as what the page then holds.
 * These ranges were executable while they were still zeros.
 */
static IntervalTreeRoot blank_code;
static unsigned whole_flushes;
static int64_t latest_flush;

static void add_blank_code(vaddr start, vaddr last)
{
    IntervalTreeNode *range = g_new0(IntervalTreeNode, 1);

    range->start = start;
    range->last = last;
    interval_tree_insert(range, &blank_code);
}

static void remove_blank_code(vaddr start, vaddr last)
{
    IntervalTreeNode *old;

    while ((old = interval_tree_iter_first(&blank_code, start, last))) {
        interval_tree_remove(old, &blank_code);
        if (old->start < start) {
            add_blank_code(old->start, start - 1);
        }
        if (old->last > last) {
            add_blank_code(last + 1, old->last);
        }
        g_free(old);
    }
}

/* Returns what the instruction cache holds for an address of an executable page, up to the end of that page. */
static uint8_t *cached_code(vaddr address)
{
    vaddr page = ROUND_DOWN(address, COPY_SIZE);
    CodeCopy *copy = (CodeCopy *)interval_tree_iter_first(&code_copies, page, page);
    bool is_current = copy && copy->flushes == whole_flushes;

    if (!copy) {
        copy = g_new0(CodeCopy, 1);
        copy->range.start = page;
        copy->range.last = page + COPY_SIZE - 1;
        interval_tree_insert(&copy->range, &code_copies);
        is_current = interval_tree_iter_first(&blank_code, page, page);
    }
    if (!is_current) {
        memcpy(copy->bytes, g2h_untagged_vaddr(page), COPY_SIZE);
    }
    copy->flushes = whole_flushes;
    return copy->bytes + (address - page);
}

static bool hears_other_processes;

/* Arm's flush reaches every process that maps the page. On RISC-V, each must flush for itself. */
#ifdef TARGET_ARM
static void note_fork(void)
{
    hears_other_processes = true;
}

static void __attribute__((constructor)) await_fork(void)
{
    pthread_atfork(note_fork, NULL, NULL);
}
#endif

/* Workers may share one JIT's buffer, and this process cannot see whether another has flushed what it wrote. */
static bool may_be_flushed_elsewhere(vaddr pc)
{
    IntervalTreeRoot *maps = hears_other_processes ? read_self_maps() : NULL;

    if (!maps) {
        return hears_other_processes;
    }
    uintptr_t address = (uintptr_t)g2h_untagged_vaddr(pc);
    IntervalTreeNode *range = interval_tree_iter_first(maps, address, address);
    bool is_shared = range && !container_of(range, MapInfo, itree)->is_priv;
    free_self_maps(maps);
    return is_shared;
}

static bool is_stale(vaddr pc, size_t size)
{
    for (size_t part; size; pc += part, size -= part) {
        part = MIN(size, COPY_SIZE - pc % COPY_SIZE);
        if (!(page_get_flags(pc) & PAGE_EXEC) || !memcmp(cached_code(pc), g2h_untagged_vaddr(pc), part)) {
            continue;
        }
        if (!may_be_flushed_elsewhere(pc)) {
            return true;
        }
        vaddr page = ROUND_DOWN(pc, COPY_SIZE);
        memcpy(cached_code(page), g2h_untagged_vaddr(page), COPY_SIZE);
    }
    return false;
}

static void refuse_stale_code(CPUArchState *env, uint64_t pc, uint64_t size)
{
    static __thread struct {
        uint64_t pc;
        int64_t since;
    } wait;
    int64_t now = g_get_monotonic_time();
    CPUState *cpu = env_cpu(env);

    mmap_lock();
    bool is_still_stale = is_stale(pc, size);
    mmap_unlock();
    if (!is_still_stale) {
        return;
    }
    cpu_restore_state(cpu, GETPC());
    /* A JIT may patch a branch that other threads are running, and flush it just afterwards. */
    if (pc != wait.pc || latest_flush > wait.since) {
        wait.pc = pc;
        wait.since = now;
    }
    if (CPU_NEXT(first_cpu) && now - wait.since < LONGEST_WAIT_US) {
        counter_restarting(cpu);
        g_usleep(PAUSE_US);
    } else {
        chip_call(CALL_CAUSE, CAUSE_STALE_CODE, 0);
        force_sig_fault(TARGET_SIGILL, TARGET_ILL_ILLOPC, pc);
    }
    cpu->exception_index = EXCP_INTERRUPT;
    cpu_loop_exit(cpu);
}

void code_translated(vaddr pc, size_t size, void *first_op)
{
    static TCGHelperInfo refusal = {
        .name = "refuse_stale_code",
        .typemask = dh_typemask(ptr, 1) | dh_typemask(i64, 2) | dh_typemask(i64, 3),
    };

    if (chip_options.needs_code_flush && is_stale(pc, size)) {
        tcg_ctx->emit_before_op = QTAILQ_NEXT((TCGOp *)first_op, link);
        tcg_gen_call3(refuse_stale_code, &refusal, NULL, tcgv_ptr_temp(tcg_env), tcgv_i64_temp(tcg_constant_i64(pc)),
                      tcgv_i64_temp(tcg_constant_i64(size)));
        tcg_ctx->emit_before_op = NULL;
    }
}

void code_unmapped(vaddr start, vaddr last)
{
    IntervalTreeNode *copy;

    while ((copy = interval_tree_iter_first(&code_copies, start, last))) {
        interval_tree_remove(copy, &code_copies);
        g_free(copy);
    }
    remove_blank_code(start, last);
}

/* A store into a file's page makes a new page, which Linux flushes. It does not flush a JIT's page a second time. */
void code_protected(vaddr start, vaddr last)
{
    if (page_get_flags(start) & PAGE_ANON) {
        remove_blank_code(start, last);
    } else {
        code_unmapped(start, last);
    }
}

void code_mapped(vaddr start, vaddr size, int protection, int flags)
{
    bool is_blank = (flags & MAP_ANONYMOUS) && (flags & MAP_TYPE) == MAP_PRIVATE;

    if (chip_options.needs_code_flush && is_blank && (protection & PROT_EXEC)) {
        mmap_lock();
        add_blank_code(start, start + TARGET_PAGE_ALIGN(size) - 1);
        mmap_unlock();
    }
}

/* The range is one line of the cache. */
void code_flushed(vaddr start, vaddr last)
{
    bool is_cached = interval_tree_iter_first(&code_copies, start, last) ||
                     interval_tree_iter_first(&blank_code, start, last);

    if (is_cached && page_get_flags(start) & (PAGE_READ | PAGE_EXEC)) {
        memcpy(cached_code(start), g2h_untagged_vaddr(start), last - start + 1);
        latest_flush = g_get_monotonic_time();
    }
}

void code_all_flushed(void)
{
    mmap_lock();
    whole_flushes++;
    latest_flush = g_get_monotonic_time();
    remove_blank_code(0, -1);
    mmap_unlock();
}

/* The flush in QEMU's vDSO does nothing that could be seen. A C library that cannot find it makes the system call. */
void code_hide_vdso_flush(void *image, size_t size)
{
    static const char name[] = "__vdso_flush_icache";
    char *found = memmem(image, size, name, sizeof name);

    if (found) {
        *found = '.';
    }
}
