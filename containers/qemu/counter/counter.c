/*
 * Count the guest's instructions. This is compiled into qemu-user, and ledger.h describes what it writes.
 *
 * Translated code adds one to a block's count as it enters the block. Where a fault cuts the block short,
 * the launcher is told, so that an instruction which did not execute is never evidence.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu.h"
#include "user-internals.h"
#include "signal-common.h"
#include "elf.h"
#include "exec/helper-head.h.inc"
#include "exec/mmap-lock.h"
#include "qemu/timer.h"
#include "tcg/tcg-op-common.h"
#include "counter.h"
#include "ledger.h"
#include "services.h"
#include "exec/translator.h"
#include "probes/hooks.h"
#include "chip/guest.h"

enum { EMULATOR_FAULT = 125, KILLED_BY_SIGNAL = 128, LEAST_SIGNAL_FRAME = 512 };

typedef struct {
    int32_t file;
    uint64_t offset;
} Place;

static Ledger *ledger;
static long ledger_number = -1;
static GArray *mappings;
/* The address of each block, by its number. A forked child keeps its parent's. */
static GArray *block_addresses;
/* The counts of threads that have ended, which new threads go on adding to. The clone lock guards it. */
static GSList *idle_counts;
static Place setenv_place = { LEDGER_GENERATED, 0 };
static int32_t current_test = -1;

static __thread struct {
    int signal;
    vaddr stack_pointer;
    bool has_complained;
} last_fault;

void counter_fail(const char *what)
{
    fprintf(stderr, "emulator error: %s: %s\n", what, strerror(errno));
    syscall(SYS_ioctl, LEDGER_CALL, CALL_FAILED, what, strlen(what));
    _exit(EMULATOR_FAULT);
}

long counter_call(int request, long a, long b)
{
    int saved = errno;
    long answer = syscall(SYS_ioctl, LEDGER_CALL, request, a, b);

    if (answer < 0) {
        counter_fail("QEMU cannot reach the launcher that collects its counts");
    }
    errno = saved;
    return answer;
}

/* The launcher gives it its size, since the guest may have set a limit on the size of files. */
static int new_memory(void)
{
    int descriptor = memfd_create("counts", MFD_CLOEXEC);

    if (descriptor < 0) {
        counter_fail("cannot make memory for the counts");
    }
    return descriptor;
}

/* No descriptor stays open: the guest shares our table, and may close or reuse any. */
static void *map_and_close(int descriptor, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, descriptor, 0);

    if (memory == MAP_FAILED) {
        counter_fail("cannot map memory for the counts");
    }
    madvise(memory, size, MADV_DONTFORK);
    madvise(memory, size, MADV_DONTDUMP);
    close(descriptor);
    return memory;
}

static void start_ledger(CPUState *cpu)
{
    int descriptor = new_memory();

    ledger_number = counter_call(CALL_START, descriptor, ledger_number);
    ledger = map_and_close(descriptor, sizeof(Ledger));
    ledger->first_block = block_addresses->len;
    ledger->end_block = block_addresses->len;
    idle_counts = NULL;
    counter_thread_started(cpu);
}

static void add_mapping(CodeRegion mapping)
{
    if (!mappings) {
        mappings = g_array_new(false, false, sizeof(CodeRegion));
    }
    if (mapping.start < mapping.end) {
        g_array_append_val(mappings, mapping);
    }
}

void counter_start(CPUState *cpu)
{
    vaddr vdso = get_task_state(cpu)->info->vdso;

    add_mapping((CodeRegion){ vdso, vdso + TARGET_PAGE_SIZE, 0, LEDGER_VDSO });
    block_addresses = g_array_new(false, true, sizeof(vaddr));
    g_array_set_size(block_addresses, 1);
    start_ledger(cpu);
    probes_start();
}

void counter_before_fork(void)
{
    counter_call(CALL_FORK, ledger_number, 0);
}

void counter_forked(CPUState *cpu)
{
    start_ledger(cpu);
}

void counter_thread_started(CPUState *cpu)
{
    if (idle_counts) {
        cpu->block_counts = idle_counts->data;
        idle_counts = g_slist_delete_link(idle_counts, idle_counts);
        return;
    }
    int descriptor = new_memory();
    counter_call(CALL_THREAD, ledger_number, descriptor);
    cpu->block_counts = map_and_close(descriptor, sizeof(LedgerCounts));
}

void counter_thread_ended(CPUState *cpu)
{
    probes_thread_ended();
    cpu->block_counts[0] = 0;
    idle_counts = g_slist_prepend(idle_counts, cpu->block_counts);
}

void counter_unmapped(vaddr start, vaddr size)
{
    vaddr end = start + size;

    for (unsigned i = mappings ? mappings->len : 0; i--;) {
        CodeRegion old = g_array_index(mappings, CodeRegion, i);
        if (old.start < end && start < old.end) {
            g_array_remove_index_fast(mappings, i);
            probes_code_unmapped(start, end);
            add_mapping((CodeRegion){ old.start, start, old.offset, old.file });
            add_mapping((CodeRegion){ end, old.end, old.offset + (end - old.start), old.file });
        }
    }
}

void counter_mapped(vaddr start, vaddr size, bool is_code, int descriptor, uint64_t offset)
{
    char magic[SELFMAG];
    uint64_t setenv_offset = 0;

    counter_unmapped(start, size);
    /* Some compilers of generated code map it through a file. */
    if (!is_code || pread(descriptor, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG)) {
        return;
    }
    int32_t file = counter_call(CALL_FILE, descriptor, (long)&setenv_offset);
    add_mapping((CodeRegion){ start, start + size, offset, file });
    if (setenv_offset) {
        setenv_place = (Place){ file, setenv_offset };
    }
}

CodeRegion counter_region(vaddr pc)
{
    for (unsigned i = 0; i < mappings->len; i++) {
        const CodeRegion *mapping = &g_array_index(mappings, CodeRegion, i);
        if (mapping->start <= pc && pc < mapping->end) {
            return *mapping;
        }
    }
    return (CodeRegion){ .file = LEDGER_GENERATED };
}

static Place place_of(vaddr pc)
{
    CodeRegion region = counter_region(pc);

    return (Place){ region.file, pc - region.start + region.offset };
}

long counter_ledger(void)
{
    return ledger_number;
}

void counter_add_outlet(LedgerOutlet outlet)
{
    uint32_t number = qatomic_fetch_inc(&ledger->outlet_count);

    if (number >= LEDGER_MOST_OUTLETS) {
        errno = ENOSPC;
        counter_fail("the process has run more different stores than can be listed");
    }
    ledger->outlets[number] = outlet;
}

int32_t counter_test(void)
{
    return qatomic_read(&current_test);
}

unsigned counter_mode(CPUArchState *env)
{
    return MODE(env);
}

static void begin_test(const char *name, size_t size)
{
    qatomic_set(&current_test, counter_call(CALL_TEST, (long)name, size) - 1);
}

/* pytest puts "FILE::NAME (PHASE)" into this variable before each phase of a test. */
static void on_setenv(CPUArchState *env)
{
    const char *name = lock_user_string(ARGUMENT(env, 0));
    const char *value = lock_user_string(ARGUMENT(env, 1));

    if (name && value && !strcmp(name, "PYTEST_CURRENT_TEST")) {
        const char *phase = strrchr(value, ' ');
        begin_test(value, phase ? phase - value : strlen(value));
    }
}

/* googletest writes and flushes this line before each test, with or without colours. */
void counter_writing(int descriptor, const char *text, size_t size)
{
    static const char mark[] = "[ RUN      ] ", plain[] = "\033[m";
    const char *name = descriptor == STDOUT_FILENO ? memmem(text, size, mark, strlen(mark)) : NULL;
    const char *end = name ? memchr(name, '\n', text + size - name) : NULL;

    last_fault.has_complained |= descriptor == STDERR_FILENO;
    if (end) {
        name += strlen(mark);
        name += strncmp(name, plain, strlen(plain)) ? 0 : strlen(plain);
        begin_test(name, end - name);
    } else if (descriptor == STDOUT_FILENO && (name = probes_announced_test(text, &size))) {
        begin_test(name, size);
    }
}

/* It also notes which block is running. */
void counter_add_to_block(int change)
{
    uint32_t number = ledger->end_block;
    TCGv_ptr counts = tcg_temp_new_ptr();
    TCGv_i64 count = tcg_temp_new_i64();

    tcg_gen_ld_ptr(counts, tcg_env, offsetof(CPUState, block_counts) - sizeof(CPUState));
    tcg_gen_st_i64(tcg_constant_i64(number), counts, 0);
    tcg_gen_ld_i64(count, counts, number * sizeof(uint64_t));
    tcg_gen_addi_i64(count, count, change);
    tcg_gen_st_i64(count, counts, number * sizeof(uint64_t));
}

void counter_begin_block(vaddr pc)
{
    static TCGHelperInfo setenv_hook = { .name = "on_setenv", .typemask = dh_typemask(ptr, 1) };
    Place place = place_of(pc);

    counter_add_to_block(1);
    if (place.file == setenv_place.file && place.offset == setenv_place.offset) {
        tcg_gen_call1(on_setenv, &setenv_hook, NULL, tcgv_ptr_temp(tcg_env));
    }
}

/* A translation that a fault abandons does not get here, and the next one takes its number. */
void counter_end_block(CPUState *cpu, vaddr pc, const void *code, size_t size)
{
    Place place = place_of(pc);

    find_executed_code(cpu_env(cpu), &code, &size);
    if (ledger->end_block + 1 == LEDGER_MOST_BLOCKS || ledger->code_size + size > LEDGER_MOST_CODE) {
        errno = ENOSPC;
        counter_fail("the process has run more different code than can be counted");
    }
    memcpy(ledger->code + ledger->code_size, code, size);
    ledger->blocks[ledger->end_block - ledger->first_block] = (LedgerBlock){
        .offset = place.offset,
        .first_reached = get_clock(),
        .file = place.file,
        .test = counter_test(),
        .code = ledger->code_size,
        .size = size,
        .mode = MODE(cpu_env(cpu)),
    };
    ledger->code_size += size;
    g_array_append_val(block_addresses, pc);
    qatomic_store_release(&ledger->end_block, ledger->end_block + 1);
}

void counter_fault(CPUState *cpu, int signal, vaddr address)
{
    vaddr pc = faulting_pc(cpu, signal, address);
    uint32_t block = cpu->block_counts[0];

    mmap_lock();
    Place place = place_of(pc);
    vaddr executed = pc - g_array_index(block_addresses, vaddr, block);
    mmap_unlock();

    LedgerFault fault = {
        .signal = signal,
        .block = block,
        .bytes_executed = MIN(executed, UINT16_MAX),
        .file = place.file,
        .offset = place.offset,
        .pc = pc,
        .address = address,
    };
    counter_call(CALL_FAULT, ledger_number, (long)&fault);
    cpu->block_counts[0] = 0;
    if (signal) {
        last_fault.signal = signal;
        last_fault.stack_pointer = get_sp_from_cpustate(cpu_env(cpu));
        last_fault.has_complained = false;
    }
}

/* QEMU leaves a block to run an unusual atomic instruction alone, and then goes on in a new block. */
void counter_restarting(CPUState *cpu)
{
    counter_fault(cpu, 0, 0);
}

static bool is_in_fault_handler(CPUState *cpu)
{
    vaddr now = get_sp_from_cpustate(cpu_env(cpu));

    return last_fault.signal && sigismember(&get_task_state(cpu)->signal_mask, last_fault.signal) &&
           (on_sig_stack(now) || now + LEAST_SIGNAL_FRAME < last_fault.stack_pointer);
}

/*
 * A fault is a crash if its handler aborts, or if it prints a report and exits with a failure, as Go and the
 * sanitizers do. A probe that exits from its handler prints nothing.
 */
void counter_exiting(CPUState *cpu, int status)
{
    bool has_failed = status == KILLED_BY_SIGNAL + SIGABRT || (status && last_fault.has_complained);

    ledger->has_ended = true;
    if (has_failed && is_in_fault_handler(cpu)) {
        counter_call(CALL_GIVE_UP, ledger_number, last_fault.signal);
    }
}
