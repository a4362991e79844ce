/*
 * Note the registers and modes at each call, and compare them at its return.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "probes.h"

/* A stack pointer that is further off than MOST_STACK_ERROR belongs to another call. */
enum { MOST_FRAMES = 1 << 14, MOST_STACK_ERROR = 256, RECENT_BREACHES = 1 << 12 };
/* A site asks whether its callee is harmless each time that its visits have doubled, between these numbers. */
enum { FIRST_LOOK = 1 << 6, LAST_LOOK = 1 << 16 };
/* What can change across a call has a bit each. The callee-saved registers come first. */
enum { STACK_BIT = SAVED_COUNT, FIRST_MODE_BIT };
QEMU_BUILD_BUG_ON(FIRST_MODE_BIT + ARRAY_SIZE(MODES) > 64);

typedef struct Site {
    vaddr pc, return_address;
    /* It is 0 for an indirect call. */
    vaddr target;
    /* Calls of this function go unwatched. The second is the latest instruction that was seen to return from it. */
    vaddr harmless, harmless_return;
    uint64_t visits;
    unsigned checks;
    bool is_in_runtime;
    struct Site *next_trusting;
} Site;

typedef struct {
    vaddr stack_pointer, return_address, target;
    Site *site;
    uint64_t modes, saved[SAVED_COUNT];
} Frame;

typedef struct {
    vaddr call, target, ret;
    uint64_t changes;
} Breach;

/* Stack pointers never rise towards the top. Frame 0 is above every stack. */
static __thread Frame *frames, *top;
static __thread Breach *recent_breaches;

static __thread struct {
    uint64_t modes;
    /* The last instruction that may have changed a mode, and the last that is known to have changed each. */
    vaddr latest, of_mode[ARRAY_SIZE(MODES)];
} setters;

static Site *trusting_sites;

static void start_frames(void)
{
    top = frames = reserve(MOST_FRAMES * sizeof(Frame));
    top->stack_pointer = UINT64_MAX;
}

void free_frames(void)
{
    g_free(recent_breaches);
    if (frames) {
        munmap(frames, MOST_FRAMES * sizeof(Frame));
    }
}

/* It is volatile because a vector load would stall on the two stores that have just written its halves. */
static inline uint64_t saved_value(CPUArchState *env, int saved)
{
    const volatile void *field = (char *)env + SAVED_REGISTERS[saved].offset;

    return SAVED_REGISTERS[saved].size == 8 ? *(const volatile uint64_t *)field : *(const volatile uint32_t *)field;
}

static inline void await_top(CPUArchState *env)
{
    env_cpu(env)->AWAITED_RETURN = top->return_address;
    env_cpu(env)->AWAITED_STACK = allocator_stack ? MIN(allocator_stack, top->stack_pointer) : top->stack_pointer;
}

void await_return(CPUArchState *env)
{
    if (!top) {
        start_frames();
    }
    await_top(env);
}

/* longjmp, exceptions and coroutines leave frames behind. */
static void drop_frames_below(vaddr stack_pointer)
{
    while (top->stack_pointer < stack_pointer) {
        top--;
    }
}

static void __attribute__((noinline)) consider_trusting(Site *site, vaddr target)
{
    WITH_MMAP_LOCK_GUARD() {
        if (!site->harmless && is_harmless(guest_through_stub(cpu_env(current_cpu), target))) {
            site->harmless = target;
            site->next_trusting = trusting_sites;
            trusting_sites = site;
        }
    }
}

void distrust_callees(void)
{
    for (; trusting_sites; trusting_sites = trusting_sites->next_trusting) {
        trusting_sites->harmless = trusting_sites->harmless_return = 0;
    }
}

static void on_call(CPUArchState *env, Site *site, vaddr target)
{
    vaddr stack_pointer = value_of(env, STACK_POINTER);

    if (unlikely(!top)) {
        start_frames();
    }
    drop_frames_below(stack_pointer);
    if (unlikely(top == frames + MOST_FRAMES - 1)) {
        memmove(frames + 1, frames + MOST_FRAMES / 2, MOST_FRAMES / 2 * sizeof(Frame));
        top = frames + MOST_FRAMES / 2;
    }
    Frame *frame = ++top;
    frame->stack_pointer = stack_pointer;
    frame->return_address = site->return_address;
    frame->target = target;
    frame->site = site;
    frame->modes = guest_modes(env);
#pragma GCC unroll 64
    for (int i = 0; i < SAVED_COUNT; i++) {
        frame->saved[i] = saved_value(env, i);
    }
    await_top(env);
    /* The count stops, since threads would otherwise fight over it. */
    if (site->visits < LAST_LOOK && ++site->visits >= FIRST_LOOK && is_power_of_2(site->visits)) {
        consider_trusting(site, target);
    }
}

static void on_mode_setter(CPUArchState *env, void *unused, vaddr pc)
{
    uint64_t modes = guest_modes(env);

    for (int i = 0; i < ARRAY_SIZE(MODES); i++) {
        if ((modes ^ setters.modes) & MODES[i].bits) {
            setters.of_mode[i] = setters.latest;
        }
    }
    setters.modes = modes;
    setters.latest = pc;
}

static uint64_t changes_since(CPUArchState *env, const Frame *frame)
{
    uint64_t changes = 0, modes = guest_modes(env) ^ frame->modes;

    if (frame->site->checks & CHECK_REGISTERS) {
#pragma GCC unroll 64
        for (int i = 0; i < SAVED_COUNT; i++) {
            changes |= (uint64_t)(frame->saved[i] != saved_value(env, i)) << i;
        }
        changes |= (uint64_t)(frame->stack_pointer != value_of(env, STACK_POINTER)) << STACK_BIT;
    }
    for (int i = 0; frame->site->checks & CHECK_STATE && i < ARRAY_SIZE(MODES); i++) {
        changes |= (uint64_t)!!(modes & MODES[i].bits) << (FIRST_MODE_BIT + i);
    }
    return changes;
}

/* A helper with a private convention changes the same registers a million times. Returns the changes that are news. */
static uint64_t unreported(const Frame *frame, vaddr ret, uint64_t changes)
{
    vaddr call = frame->site->pc;

    recent_breaches = recent_breaches ?: g_new0(Breach, RECENT_BREACHES);
    Breach *known = &recent_breaches[(call * 31 + frame->target * 7 + ret) / 2 % RECENT_BREACHES];
    if (known->call != call || known->target != frame->target || known->ret != ret) {
        *known = (Breach){ call, frame->target, ret };
    }
    changes &= ~known->changes;
    known->changes |= changes;
    return changes;
}

/* A call that went unwatched may return to a frame that an earlier one from the same place left behind. */
static bool may_be_unwatched(CPUArchState *env, const Site *site, vaddr ret)
{
    uint64_t alignments;

    if (site->is_in_runtime && place_at(ret).file == place_at(site->pc).file) {
        return true;
    }
    return site->harmless && reaches(guest_through_stub(env, site->harmless), ret, &alignments);
}

/* In a recursion, such a call comes back to the same address as its caller will, with a stack pointer that is near. */
static bool ends_unwatched_call(CPUArchState *env, Site *site, vaddr ret)
{
    if (site->harmless && site->harmless_return != ret) {
        WITH_MMAP_LOCK_GUARD() {
            if (!may_be_unwatched(env, site, ret)) {
                return false;
            }
            site->harmless_return = ret;
        }
    }
    return site->harmless;
}

static void report(CPUArchState *env, const Frame *frame, vaddr ret, int bit)
{
    vaddr callee = guest_through_stub(env, frame->target), culprit = 0;
    const char *what = "sp";
    Finding finding = {
        .kind = FOUND_BREACH,
        .entry = place_at(callee),
        .ret = place_at(ret),
        .call = place_at(frame->site->pc),
        .is_direct = callee == frame->site->target,
    };

    if (bit < SAVED_COUNT) {
        what = SAVED_REGISTERS[bit].name;
        culprit = find_overwrite(callee, bit);
    } else if (bit >= FIRST_MODE_BIT) {
        what = MODES[bit - FIRST_MODE_BIT].name;
        culprit = setters.of_mode[bit - FIRST_MODE_BIT];
    }
    g_strlcpy(finding.what, what, sizeof(finding.what));
    send_finding(env, culprit ?: ret, &finding);
}

static void __attribute__((noinline)) judge(CPUArchState *env, const Frame *frame, vaddr ret)
{
    uint64_t changes = unreported(frame, ret, changes_since(env, frame));

    if (!changes) {
        return;
    }
    on_mode_setter(env, NULL, setters.latest);
    WITH_MMAP_LOCK_GUARD() {
        for (; changes && !may_be_unwatched(env, frame->site, ret); changes &= changes - 1) {
            report(env, frame, ret, ctz64(changes));
        }
    }
}

static Frame *find_frame(vaddr stack_pointer, vaddr target)
{
    for (Frame *frame = top; frame->stack_pointer <= stack_pointer; frame--) {
        if (frame->stack_pointer == stack_pointer && frame->return_address == target) {
            return frame;
        }
    }
    bool is_near = top->stack_pointer - stack_pointer + MOST_STACK_ERROR <= 2 * MOST_STACK_ERROR;
    return top != frames && is_near && top->return_address == target ? top : NULL;
}

static void on_return(CPUArchState *env, void *ret, vaddr target)
{
    vaddr stack_pointer = value_of(env, STACK_POINTER);

    if (unlikely(!top)) {
        start_frames();
    }
    if (allocator_stack) {
        leave_allocator(env, target);
    }
    bool is_usual = top->return_address == target && top->stack_pointer == stack_pointer;
    Frame *frame = likely(is_usual) ? top : find_frame(stack_pointer, target);
    if (frame) {
        uint64_t difference = (frame->stack_pointer ^ stack_pointer) | (frame->modes ^ guest_modes(env));
#pragma GCC unroll 64
        for (int i = 0; i < SAVED_COUNT; i++) {
            difference |= frame->saved[i] ^ saved_value(env, i);
        }
        if (unlikely(difference)) {
            if (frame->stack_pointer != stack_pointer && ends_unwatched_call(env, frame->site, (vaddr)ret)) {
                return await_return(env);
            }
            judge(env, frame, (vaddr)ret);
        }
        top = frame - 1;
    } else {
        drop_frames_below(stack_pointer);
    }
    await_top(env);
}

/* A slot of the PLT that is not yet bound leads into its own file, and may later lead anywhere. */
static bool may_leave_runtimes(CPUArchState *env, vaddr target, const CodeRegion *region)
{
    vaddr callee = guest_through_stub(env, target);

    if (callee == target) {
        return false;
    }
    int32_t file = place_at(callee).file;
    return file == region->file || !watch_of(file)->is_runtime;
}

/* Several blocks may end with one call. A frame that one of them pushed must know which callee another trusts. */
static Site *shared_site(Site wanted)
{
    static GHashTable *sites;

    sites = sites ?: g_hash_table_new(NULL, NULL);
    Site *site = g_hash_table_lookup(sites, (void *)wanted.pc);
    if (!site || site->return_address != wanted.return_address || site->target != wanted.target ||
        site->checks != wanted.checks || site->is_in_runtime != wanted.is_in_runtime) {
        site = g_memdup2(&wanted, sizeof(wanted));
        g_hash_table_insert(sites, (void *)wanted.pc, site);
    }
    return site;
}

/* Generated code has conventions of its own, so it is watched only when it is called. */
void watch_call(CPUArchState *env, const Instruction *call, const CodeRegion *region)
{
    const struct Watch *watch = watch_of(region->file);
    bool is_direct = !call->pointer.size;

    if (region->file < 0 || (watch->is_runtime && is_direct && !may_leave_runtimes(env, call->target, region))) {
        return;
    }
    Site *site = shared_site((Site){
        .pc = call->pc,
        .return_address = call->pc + call->size,
        .target = is_direct ? call->target : 0,
        .checks = watch->checks,
        .is_in_runtime = watch->is_runtime,
    });
    TCGLabel *unwatched = gen_new_label();
    TCGv_i64 target = gen_target(call), scratch = tcg_temp_new_i64();
    if (watch->is_runtime && !is_direct) {
        tcg_gen_subi_i64(scratch, target, region->start);
        tcg_gen_brcondi_i64(TCG_COND_LTU, scratch, region->end - region->start, unwatched);
    }
    tcg_gen_ld_i64(scratch, tcg_constant_ptr(&site->harmless), 0);
    tcg_gen_brcond_i64(TCG_COND_EQ, scratch, target, unwatched);
    gen_probe(on_call, site, target);
    gen_set_label(unwatched);
}

void watch_return(const Instruction *ret, const CodeRegion *region)
{
    TCGLabel *unwatched = gen_new_label();
    TCGv_i64 awaited = tcg_temp_new_i64(), stack_pointer = gen_value_of(STACK_POINTER);

    /* A runtime is trusted not to lower the stack pointer. */
    if (!watch_of(region->file)->is_runtime) {
        tcg_gen_ld_i64(awaited, tcg_env, offsetof(CPUState, AWAITED_RETURN) - sizeof(CPUState));
        tcg_gen_movcond_i64(TCG_COND_EQ, stack_pointer, awaited, gen_target(ret), tcg_constant_i64(-1), stack_pointer);
    }
    tcg_gen_ld_i64(awaited, tcg_env, offsetof(CPUState, AWAITED_STACK) - sizeof(CPUState));
    tcg_gen_brcond_i64(TCG_COND_LTU, stack_pointer, awaited, unwatched);
    gen_probe(on_return, (void *)ret->pc, gen_target(ret));
    gen_set_label(unwatched);
}

void watch_mode_setter(const Instruction *setter)
{
    gen_probe(on_mode_setter, NULL, tcg_constant_i64(setter->pc));
}

vaddr current_function(CPUArchState *env)
{
    return top != frames ? guest_through_stub(env, top->target) : 0;
}
