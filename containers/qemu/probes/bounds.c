/*
 * Follow the C library's allocator, and judge the vector accesses that leave one of its blocks.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "heap_blocks.h"
#include "probes.h"

/* The allocator calls its own functions within this distance of its caller's frame. A signal's handler runs further off. */
enum { MOST_NESTED_STACK = 1024 };
/* An access that needs more marks than this always calls its probe. */
enum { MOST_INLINE_MARKS = 8 };
/* The marks need blocks that are aligned to 16 bytes. A 32-bit malloc gives 8, so there every address and size is doubled. */
enum { SCALE = 64 / TARGET_ABI_BITS };

typedef struct {
    Instruction instruction;
    bool has_met_heap, is_reported, has_read_function;
    uint64_t alignments;
} Probe;

static struct Heap *heap;
/* QEMU stops all threads between two blocks before it forks, so no child finds this locked. */
static QemuMutex heap_lock;

/* The stack pointer with which this thread entered the allocator, or 0 outside it. */
__thread vaddr allocator_stack;
static __thread vaddr allocator_return;
static __thread struct HeapCall heap_call;

static void start_heap(void)
{
    if (!heap) {
        heap = reserve(sizeof(*heap));
        qemu_mutex_init(&heap_lock);
    }
}

static void on_allocator(CPUArchState *env, void *unused, uint64_t function)
{
    vaddr stack_pointer = value_of(env, STACK_POINTER);
    struct HeapCall call = { function };

    /* The two arguments of calloc are multiplied. */
    for (int i = 0; i < ARRAY_SIZE(call.arguments); i++) {
        call.arguments[i] = guest_argument(env, i) * (function == HEAP_CALLOC && i ? 1 : SCALE);
    }
    if (allocator_stack - stack_pointer < MOST_NESTED_STACK) {
        return;
    }
    QEMU_LOCK_GUARD(&heap_lock);
    if (heap_enter(heap, &call)) {
        heap_call = call;
        allocator_stack = stack_pointer;
        /* The lowest bit only chooses Thumb. */
        allocator_return = value_of(env, LINK_REGISTER) & ~1;
        await_return(env);
    }
}

void leave_allocator(CPUArchState *env, vaddr target)
{
    abi_ulong result = value_of(env, RESULT_REGISTER);

    if (target != allocator_return || value_of(env, STACK_POINTER) != allocator_stack) {
        return;
    }
    allocator_stack = 0;
    if (heap_call.function == HEAP_POSIX_MEMALIGN) {
        result = (int)result ? 0 : tswapal(*(abi_ulong *)g2h(env_cpu(env), heap_call.arguments[0] / SCALE));
    }
    QEMU_LOCK_GUARD(&heap_lock);
    if (!heap_leave(heap, &heap_call, (uint64_t)result * SCALE)) {
        errno = ENOSPC;
        counter_fail("the process has more heap blocks than the bounds check has room for");
    }
}

void watch_allocator(vaddr pc, const CodeRegion *region)
{
    const unsigned long *offsets = watch_of(region->file)->allocators;

    for (int function = 0; offsets[HEAP_MALLOC] && function < HEAP_FUNCTIONS; function++) {
        if (offsets[function] == pc - region->start + region->offset) {
            start_heap();
            return gen_probe(on_allocator, NULL, tcg_constant_i64(function));
        }
    }
}

/* The `watched` row claims the check only for a file whose accesses were seen near a block. */
static void note_heap_use(CPUArchState *env, Probe *probe)
{
    static GHashTable *files;

    files = files ?: g_hash_table_new(NULL, NULL);
    probe->has_met_heap = true;
    if (g_hash_table_add(files, GINT_TO_POINTER(place_at(probe->instruction.pc).file))) {
        send_finding(env, probe->instruction.pc, &(Finding){ .kind = FOUND_HEAP_USE });
    }
}

static bool is_safe_load(CPUArchState *env, Probe *probe, const struct HeapBlock *block, Piece load)
{
    if (!probe->has_read_function && !reaches(current_function(env), probe->instruction.pc, &probe->alignments)) {
        probe->alignments = HEAP_WIDEST_GROUP;
    }
    probe->has_read_function = true;
    if (probe->alignments & HEAP_PAGE && heap_shares_unit(block, load.start, load.size, HEAP_PAGE * SCALE)) {
        return true;
    }
    return heap_is_safe_load(heap, block, load.start, load.size, probe->alignments * SCALE, true);
}

static Piece scaled(Piece bytes)
{
    return (Piece){ bytes.start * SCALE, bytes.size * SCALE };
}

/* Says, without the lock, whether the bytes need a closer look. A mark covers one access of the widest kind. */
static bool is_doubtful(const Probe *probe, Piece bytes)
{
    for (uint64_t done = 0; done < bytes.size; done += HEAP_WIDEST_ACCESS) {
        uint8_t mark = *heap_mark(heap, bytes.start + done);
        if (mark && (!probe->has_met_heap || mark + bytes.start % HEAP_GRANULE + bytes.size - done > HEAP_LIMIT)) {
            return true;
        }
    }
    return false;
}

static void judge(CPUArchState *env, Probe *probe, Piece touched, Piece whole)
{
    const Access *access = &probe->instruction.access;
    const struct HeapBlock *block = NULL;

    if (probe->is_reported || !is_doubtful(probe, touched)) {
        return;
    }
    WITH_MMAP_LOCK_GUARD() {
        QEMU_LOCK_GUARD(&heap_lock);
        for (uint64_t done = 0; !block && done < touched.size; done += HEAP_WIDEST_ACCESS) {
            block = heap_block_near(heap, touched.start + done);
        }
        if (block && !probe->has_met_heap) {
            note_heap_use(env, probe);
        }
        if (!block || access->never_faults || (touched.start >= block->start && touched.start + touched.size <= block->end)) {
            return;
        }
        if (!access->is_store && (is_safe_load(env, probe, block, whole) || is_safe_load(env, probe, block, touched))) {
            return;
        }
        probe->is_reported = true;
        send_finding(env, probe->instruction.pc, &(Finding){
            .kind = FOUND_OVERRUN,
            .is_store = access->is_store,
            .size = touched.size / SCALE,
            .block_size = (block->end - block->start) / SCALE,
            .position = (int64_t)(touched.start - block->start) / SCALE,
        });
    }
}

static void on_access(CPUArchState *env, Probe *probe, vaddr address)
{
    const Access *access = &probe->instruction.access;
    Piece whole = scaled((Piece){ cpu_untagged_addr(env_cpu(env), address), access->span });
    Pieces pieces;

    if (access->shape != SCATTERED && !is_doubtful(probe, whole)) {
        return;
    }
    pieces_at(env, &probe->instruction, address, &pieces);
    if (access->shape == SCATTERED) {
        for (int i = 0; i < pieces.count; i++) {
            judge(env, probe, scaled(pieces.each[i]), scaled(pieces.each[i]));
        }
    } else if (pieces.count) {
        Piece first = pieces.each[0], last = pieces.each[pieces.count - 1];
        judge(env, probe, scaled((Piece){ first.start, last.start + last.size - first.start }), whole);
    }
}

void watch_access(const Instruction *one)
{
    const Access *access = &one->access;
    Probe *probe = g_new0(Probe, 1);

    start_heap();
    probe->instruction = *one;
    if ((access->shape == SCATTERED && !access->stride.size) || access->span * SCALE > MOST_INLINE_MARKS * HEAP_WIDEST_ACCESS) {
        return gen_probe(on_access, probe, gen_address(access));
    }
    TCGLabel *unmarked = gen_new_label();
    TCGv_i64 granule = gen_address(access), marks = tcg_temp_new_i64(), mark = tcg_temp_new_i64();
    TCGv_ptr first = tcg_temp_new_ptr();

    tcg_gen_extract_i64(granule, granule, ctz32(HEAP_GRANULE / SCALE), 32);
    tcg_gen_trunc_i64_ptr(first, granule);
    tcg_gen_addi_ptr(first, first, (intptr_t)heap->marks);
    tcg_gen_ld8u_i64(marks, first, 0);
    for (int done = HEAP_WIDEST_ACCESS; done < access->span * SCALE; done += HEAP_WIDEST_ACCESS) {
        tcg_gen_ld8u_i64(mark, first, done / HEAP_GRANULE);
        tcg_gen_or_i64(marks, marks, mark);
    }
    if (access->stride.size) {
        tcg_gen_setcondi_i64(TCG_COND_GTU, mark, gen_value_of(access->stride), SHORT_STRIDE);
        tcg_gen_or_i64(marks, marks, mark);
    }
    tcg_gen_brcondi_i64(TCG_COND_EQ, marks, 0, unmarked);
    gen_probe(on_access, probe, gen_address(access));
    gen_set_label(unmarked);
}
