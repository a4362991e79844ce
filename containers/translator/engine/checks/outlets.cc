#include "engine/checks/outlets.h"

#include "counts/generated_code.h"
#include "engine/checks/operands.h"
#include "engine/checks/parts.h"

namespace checks {

// Each of these follows its exit.
struct Spoiler {
    unsigned kind;
    Operand operand;
    u64 salt, next_pc;
    // These describe the register of any outlet but a store.
    int destination, size;
};

namespace {

struct Comparison {
    Operand operand;
    u64 next_pc;
    u8 *jump;
    LoggedOutlet outlet;
    u32 visits;
};

using std::string_view;

// A visit costs as much as a few hundred stores.
constexpr u32 MOST_VISITS = 8192;
constexpr int FLAGS = -1;

bool has(string_view name, string_view part) { return name.find(part) != name.npos; }

// A store from RBP counts as OUTLET_STORE until it has run.
unsigned kind_of(const Instruction &one)
{
    if (one.flow == Flow::ret)
        return OUTLET_RETURN;
    if (!(one.prepare_flags() & (VECTOR_STATE | BX_PREPARE_MMX)))
        return 0;
    u8 first = BxOpcodesTable[one.id()].src[0], origin = BX_DISASM_SRC_ORIGIN(first), type = BX_DISASM_SRC_TYPE(first);
    string_view name = one.mnemonic();
    bool is_test = has(name, "test") && !has(name, "testm") && !has(name, "testn");
    if (is_test || has(name, "comis") || name.ends_with("stri"))
        return OUTLET_BRANCH;
    bool is_memory = origin == BX_SRC_RM || origin == BX_SRC_VECTOR_RM || origin == BX_SRC_VSIB;
    if ((is_memory && !one.bx.modC0()) || name.ends_with("maskmovdqu")) {
        std::optional<Operand> operand = any_operand_of(one);
        if (!operand || !operand->is_store || has(name, "pf"))
            return 0;
        return operand->address.base == rsp ? OUTLET_STACK : OUTLET_STORE;
    }
    if ((origin == BX_SRC_RM || origin == BX_SRC_NNN) && type >= BX_GPR8 && type <= BX_GPR64)
        return has(name, "movmsk") || name.starts_with('k') ? OUTLET_BRANCH : OUTLET_GENERAL;
    return 0;
}

bool may_be_in_frame(const Operand &operand) { return operand.address.base == rbp && operand.address.offset < 0; }

// RBP is a frame pointer if it points a little way into the stack.
unsigned kind_of_store(Thread *t, const Operand &operand)
{
    constexpr u64 LARGEST_FRAME = 1 << 20;
    bool is_in_frame = may_be_in_frame(operand) && t->reg(rbp) - t->reg(rsp) < LARGEST_FRAME;
    return is_in_frame || operand.address.base == rsp ? OUTLET_STACK : OUTLET_STORE;
}

int written_by(Thread *t, const Operand &operand, u64 next_pc, Bytes (&pieces)[MOST_PIECES])
{
    const Place &place = operand.address;
    u64 address = place.offset + (operand.is_rip_relative ? next_pc : 0);
    if (place.base != vector::NONE)
        address += t->reg(place.base);
    if (place.index != vector::NONE && operand.shape < Operand::SCATTERED)
        address += t->reg(place.index) << place.scale;
    return exact_pieces_of(t, operand, address, pieces);
}

// Returns how many bytes it has copied.
u64 gather(std::span<const Bytes> pieces, u8 *to)
{
    u64 size = 0;
    for (Bytes piece : pieces)
        memcpy(to + std::exchange(size, size + piece.size), (void *)piece.start, piece.size);
    return size;
}

const u8 *view_of(u64 address, u64 size)
{
    bool is_readable = guarded([&] {
        for (u64 at = address; at - address < size; at = round_up(at + 1, PAGE))
            (void)*(volatile u8 *)at;
    });
    return is_readable ? (const u8 *)address : nullptr;
}

// A program only adds to its perf map, and a forked child has a map of its own.
GeneratedFunction generated_function(u64 pc)
{
    constexpr u64 ROOM = 1 << 30;
    static char *text;
    static long pid, size;
    static GeneratedFunction latest;
    if (long own = sys(SYS_getpid); std::exchange(pid, own) != own)
        size = latest.size = 0;
    long file = sys(SYS_open, (Text() << "/tmp/perf-" << pid << ".map").c_str(), O_RDONLY | O_CLOEXEC);
    if (!is_error(file)) {
        text = text ?: (char *)reserve(ROOM);
        for (long more; (more = sys(SYS_pread64, file, text + size, ROOM - size, size)) > 0; latest.size = 0)
            size += more;
        sys(SYS_close, file);
    }
    if (pc - latest.start >= latest.size)
        latest = generated_function_at(text, text + size, pc, view_of);
    return latest;
}

void log_outlet(LoggedOutlet outlet, unsigned kind, Lanes lanes)
{
    outlet.kind = kind;
    outlet.lanes = lanes;
    log_finding(LogEntry::OUTLET, outlet);
}

// Returns the instruction's offset in its file or its generated function, if the mutant covers it.
std::optional<u64> find_in_mutant(const Region &region, u64 pc, unsigned kind)
{
    u64 identity = 0, offset = region.offset_of(pc);
    if (region.file >= 0) {
        identity = ledger->files[region.file].code_identity;
    } else if (region.file == GENERATED_CODE) {
        GeneratedFunction function = generated_function(pc);
        identity = function.identity;
        offset = pc - function.start;
    }
    if (!mutant_covers(&ledger->mutant, identity, offset))
        return std::nullopt;
    // Only this shows that generated code was found again.
    if (region.file == GENERATED_CODE)
        log_outlet({.place = {region.file, pc}, .identity = identity}, kind, LANES_NONE);
    return offset;
}

void describe_register(Spoiler &spoiler, const Instruction &one)
{
    u8 type = BX_DISASM_SRC_TYPE(BxOpcodesTable[one.id()].src[0]);
    string_view name = one.mnemonic();
    spoiler.destination = has(name, "test") || has(name, "comis") ? FLAGS : name.ends_with("stri") ? +rcx : one.bx.dst();
    // The bytes above these are zeros, on which a compiler relies.
    spoiler.size = name.ends_with("pextrb") ? 1 : name.ends_with("pextrw") ? 2 : type == BX_GPR64 ? 8 : 4;
}

void emit_visit(Exit::Kind kind, u64 pc, const Spoiler &spoiler)
{
    Exit *exit = new_exit(kind, pc);
    remember(spoiler);
    emit_exit(hot, exit);
}

void spoil_store(Thread *t, const Spoiler &spoiler)
{
    SpoiledStore &store = t->checks.store;
    const u8 *before = store.before;
    for (Bytes piece : std::span(store.pieces, store.count)) {
        mutant_spoil(&ledger->mutant, (u8 *)piece.start, before, piece.size, spoiler.salt);
        before += piece.size;
    }
}

}  // namespace

bool OutletWriter::concerns(const Instruction &one) const
{
    bool is_sought = ledger->finds_outlets && region.file != VDSO_CODE && !watch_of(region).is_runtime;
    return (is_sought || ledger->mutant.kind) && kind_of(one);
}

void OutletWriter::before(const Instruction &one)
{
    spoiler = nullptr;
    // A generated function that has no other outlet needs its identity too.
    if (ledger->finds_outlets && region.file == GENERATED_CODE && one.flow == Flow::ret)
        emit_comparison(one, OUTLET_RETURN);
    if (!ledger->mutant.kind)
        return;
    unsigned kind = kind_of(one), possible = kind == OUTLET_STORE ? OUTLET_STORE | OUTLET_STACK : kind;
    if (!(possible & ledger->mutant.outlets))
        return;
    std::optional<u64> offset = find_in_mutant(region, (u64)one.start, kind);
    if (!offset)
        return;
    spoiler = new (allocate(sizeof(Spoiler))) Spoiler{.kind = kind, .salt = *offset, .next_pc = (u64)one.end};
    vectors.finish();
    if (kind == OUTLET_RETURN) {
        emit_visit(Exit::SPOIL, (u64)one.start, *spoiler);
    } else if (kind & (OUTLET_STORE | OUTLET_STACK)) {
        spoiler->operand = *any_operand_of(one);
        emit_visit(Exit::PREPARE_TO_SPOIL, (u64)one.start, *spoiler);
    } else {
        describe_register(*spoiler, one);
    }
}

void OutletWriter::after(const Instruction &one)
{
    if (spoiler) {
        vectors.finish();
        emit_visit(Exit::SPOIL, (u64)one.end, *spoiler);
    } else if (!ledger->mutant.kind && concerns(one)) {
        emit_comparison(one, kind_of(one));
    }
}

// Only a store that may have two halves needs a visit. A block is translated when it is about to run.
void OutletWriter::emit_comparison(const Instruction &one, unsigned kind)
{
    LoggedOutlet outlet = {.place = {region.file, region.offset_of((u64)one.start)}};
    if (region.file == GENERATED_CODE)
        outlet.identity = generated_function((u64)one.start).identity;
    if (kind != OUTLET_STORE)
        return log_outlet(outlet, kind, LANES_NONE);
    Operand operand = *any_operand_of(one);
    // A scatter has cleared its mask by now.
    if (operand.shape == Operand::SCATTERED)
        return log_outlet(outlet, kind, LANES_UNKNOWN);
    if (operand.shape == Operand::WHOLE && operand.size < 2 * MUTANT_HALF && !may_be_in_frame(operand))
        return log_outlet(outlet, kind, LANES_NONE);
    Exit *exit = new_exit(Exit::COMPARE_HALVES, (u64)one.end);
    hot.keep_in_line(0, sizeof(u64));
    remember(Comparison{.operand = operand, .next_pc = (u64)one.end, .jump = hot.at, .outlet = outlet});
    hot.jump(cold.at);
    emit_exit(cold, exit);
    exit->host = hot.at;
}

void compare_halves(Thread *t, Exit *exit)
{
    Comparison &comparison = *(Comparison *)(exit + 1);
    unsigned kind = kind_of_store(t, comparison.operand);
    Bytes pieces[MOST_PIECES];
    u8 written[LARGEST_STORE];
    int count = kind == OUTLET_STORE ? written_by(t, comparison.operand, comparison.next_pc, pieces) : 0;
    Lanes lanes = mutant_compare_halves(written, gather(std::span(pieces, count), written));
    u32 visits = __atomic_add_fetch(&comparison.visits, 1, __ATOMIC_RELAXED);
    bool is_last = kind == OUTLET_STACK || lanes == LANES_VARIED || visits >= MOST_VISITS;
    if (visits >= MOST_VISITS && std::max(lanes, comparison.outlet.lanes) == LANES_SAME)
        lanes = LANES_UNKNOWN;
    if (visits > 1 && lanes <= comparison.outlet.lanes && !is_last)
        return;
    Locked locked;
    comparison.outlet.lanes = std::max(lanes, comparison.outlet.lanes);
    log_outlet(comparison.outlet, kind, lanes);
    if (is_last)
        Emitter::remove_jump(comparison.jump);
}

// A store that is about to fault has nothing to spoil.
void prepare_to_spoil(Thread *t, Exit *exit)
{
    const Spoiler &spoiler = *(Spoiler *)(exit + 1);
    SpoiledStore &store = t->checks.store;
    store.count = 0;
    if (!(kind_of_store(t, spoiler.operand) & ledger->mutant.outlets))
        return;
    int count = written_by(t, spoiler.operand, spoiler.next_pc, store.pieces);
    if (guarded([&] { gather(std::span(store.pieces, count), store.before); }))
        store.count = count;
}

void spoil(Thread *t, Exit *exit)
{
    constexpr u64 LOWEST_TWO_LANES = 3;
    const Spoiler &spoiler = *(Spoiler *)(exit + 1);
    Mutant *mutant = &ledger->mutant;
    if (spoiler.kind & (OUTLET_STORE | OUTLET_STACK))
        return spoil_store(t, spoiler);
    if (spoiler.kind == OUTLET_RETURN)
        return mutant_spoil(mutant, (u8 *)&t->cpu.vmm[0], nullptr, vector::XMM, spoiler.salt);
    if (spoiler.kind == OUTLET_GENERAL)
        return mutant_spoil(mutant, (u8 *)&t->reg(spoiler.destination), nullptr, spoiler.size, spoiler.salt);
    if (mutant->kind == MUTANT_IDLE)
        return;
    if (spoiler.destination == FLAGS)
        t->flags ^= EFlagsZFMask | EFlagsCFMask;
    else
        t->reg(spoiler.destination) ^= LOWEST_TWO_LANES;
    mutant->has_changed = true;
}

}  // namespace checks
