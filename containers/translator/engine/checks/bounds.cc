// Probes each vector access, and judges those that leave a heap block.
#include "engine/checks/operands.h"
#include "engine/checks/parts.h"

namespace checks {
namespace {

// It follows its exit.
struct Probe {
    Operand operand;
    // The displacement of a jump that sends every marked access to the engine, until one has been near a known block.
    int *first_visit;
    bool is_reported, has_read_function;
    std::optional<u64> alignments;
};

// These do the arithmetic of a probe, which must keep the flags.
struct Tables {
    u8 place_in_granule[UCHAR_MAX + 1] = {};
    bool is_doubtful[HEAP_BEFORE_A_BLOCK + HEAP_GRANULE + HEAP_WIDEST_ACCESS] = {};

    constexpr Tables()
    {
        for (u64 low = 0; low < std::size(place_in_granule); low++)
            place_in_granule[low] = low % HEAP_GRANULE;
        for (u64 sum = 0; sum < std::size(is_doubtful); sum++)
            is_doubtful[sum] = sum > HEAP_LIMIT;
    }
};
constexpr Tables TABLES;

bool has_pieces(const Operand &operand) { return operand.shape >= Operand::SCATTERED; }

// Goes to `marked` with the mark in RCX, unless that is 0.
void emit_test_of_mark(const Operand &operand, const u8 *marked)
{
    encode(vector::LOAD_ADDRESS, rcx, operand.address);
    encode(vector::ROTATE_GENERAL[8], rcx, vector::NONE, Place::of_register(rcx), std::countr_zero(u64(HEAP_GRANULE)));
    encode(vector::LOAD_GENERAL[4], rcx, Place::of_register(rcx));
    hot.constant(rax, (u64)heap()->marks);
    encode(vector::LOAD_GENERAL[1], rcx, Place::sum(rax, rcx));
    hot.jump_unless_rcx_is_zero(marked);
}

// The access may well end inside its block, which needs no visit to the engine. Returns the end of the jump for that.
u8 *emit_closer_look(Exit *exit, Probe &probe)
{
    const Operand &operand = probe.operand;
    cold.spill(rcx, AT(checks.mark));
    reload_rax_and_rcx(cold);
    encode(vector::LOAD_ADDRESS, rax, operand.address);
    cold.spill(rax, AT(checks.address));
    cold.start_patchable_jump();
    probe.first_visit = (int *)cold.at;
    cold.dword(0);
    encode(vector::LOAD_GENERAL[1], rax, Place::of_register(rax));
    encode(vector::LOAD_GENERAL[1], rax, Place::in_table(TABLES.place_in_granule, rax));
    cold.reload(rcx, AT(checks.mark));
    encode(vector::LOAD_GENERAL[1], rcx, Place::sum(rax, rcx) + (long)&TABLES.is_doubtful[operand.size]);
    u8 *past_exit = cold.start_jump_if_rcx_is_zero();
    *probe.first_visit = cold.at - (u8 *)(probe.first_visit + 1);
    emit_exit(cold, exit);
    return past_exit;
}

// The `watched` row claims the check only for a file whose accesses were seen near a block.
void note_heap_use(Probe &probe, u64 pc)
{
    static bool is_logged[MAX_FILES - NO_CODE];
    if (probe.first_visit)
        *(volatile int *)std::exchange(probe.first_visit, nullptr) = 0;
    CodePlace place = place_of(pc);
    if (!std::exchange(is_logged[place.file - NO_CODE], true))
        log_finding(LogEntry::HEAP_USE, place);
}

bool is_safe_load(Thread *t, Probe &probe, u64 pc, const HeapBlock &block, Bytes load)
{
    if (!std::exchange(probe.has_read_function, true))
        probe.alignments = alignments_in(current_function(t), pc);
    u64 alignments = probe.alignments.value_or(HEAP_WIDEST_GROUP);
    return heap_is_safe_load(heap(), &block, load.start, load.size, alignments, probe.operand.is_unaligned_move);
}

void judge(Thread *t, Probe &probe, u64 pc, Bytes touched, Bytes whole)
{
    const HeapBlock *block = heap_block_near(heap(), touched.start);
    if (!block)
        return;
    note_heap_use(probe, pc);
    if (touched.start >= block->start && touched.start + touched.size <= block->end)
        return;
    bool is_store = probe.operand.is_store;
    if (!is_store && (is_safe_load(t, probe, pc, *block, whole) || is_safe_load(t, probe, pc, *block, touched)))
        return;
    probe.is_reported = true;
    log_finding(LogEntry::OVERRUN, LoggedOverrun{.is_store = is_store,
                                                 .instruction = instruction_at(pc),
                                                 .place = place_of(pc),
                                                 .size = touched.size,
                                                 .block_size = block->end - block->start,
                                                 .position = long(touched.start - block->start)});
}

}  // namespace

bool is_probed(const Instruction &one, const Region &region)
{
    const Watch &watch = watch_of(region);
    return watch.checks & CHECK_BOUNDS && !watch.is_runtime && operand_of(one);
}

bool needs_vectors(const Instruction &probed) { return operand_of(probed)->shape >= Operand::SIGN_MASKED; }

void emit_probe(const Instruction &one)
{
    Exit *exit = new_exit(Exit::DOUBTFUL_ACCESS, (u64)one.start);
    Probe &probe = *new (allocate(sizeof(Probe))) Probe{*operand_of(one)};
    if (has_pieces(probe.operand))
        return emit_exit(hot, exit);
    u8 *marked = in_cold([&] { cold.land(emit_closer_look(exit, probe)); });
    spill_rax_and_rcx();
    emit_test_of_mark(probe.operand, marked);
    cold.jump(hot.at);
    reload_rax_and_rcx(hot);
}

void after_doubtful_access(Thread *t, Exit *exit)
{
    Probe &probe = *(Probe *)(exit + 1);
    if (probe.is_reported)
        return;
    const Operand &operand = probe.operand;
    u64 address = t->checks.address;
    if (has_pieces(operand))
        address = (operand.address.base == vector::NONE ? 0 : t->reg(operand.address.base)) + operand.address.offset;
    Bytes pieces[MOST_PIECES];
    int count = pieces_of(t, operand, address, pieces);
    Locked locked;
    for (int index = 0; index < count && !probe.is_reported; index++)
        judge(t, probe, exit->pc, pieces[index], has_pieces(operand) ? pieces[index] : Bytes{address, operand.size});
}

}  // namespace checks
