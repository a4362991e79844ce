// Turns what the checks have logged into rows of code.tsv.
#include "launcher/tally.h"

// The general registers, and then the modes of LoggedBreach.
static const char *const CHANGED[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11",
                                      "r12", "r13", "r14", "r15", "direction", "mmx", "x87-control", "rounding",
                                      "flushing", "upper-halves"};

void Tally::add_finding(const LogEntry &entry, const Origin &origin)
{
    if (entry.kind == LogEntry::BREACH)
        breaches_.emplace_back(*(const LoggedBreach *)(&entry + 1), origin);
    else if (entry.kind == LogEntry::OVERRUN)
        overruns_.emplace_back(*(const LoggedOverrun *)(&entry + 1), origin);
    else if (entry.kind == LogEntry::OUTLET)
        add_outlet(*(const LoggedOutlet *)(&entry + 1), origin);
    else
        file_of(((const CodePlace *)(&entry + 1))->file, origin.pid).has_reached_heap = true;
}

void Tally::add_outlet(const LoggedOutlet &outlet, const Origin &origin)
{
    Lanes &lanes = file_of(outlet.place.file, origin.pid).outlets[{outlet.place.offset, outlet.kind, outlet.identity}];
    lanes = std::max(lanes, outlet.lanes);
}

counts::Position Tally::position_of(const CodePlace &place, const Origin &origin)
{
    return {file_of(place.file, origin.pid).id, place.offset};
}

counts::Culprit Tally::culprit_of(const CodePlace &place, const LoggedInstruction &instruction, const Origin &origin)
{
    u32 kind = kind_of(instruction);
    return {position_of(place, origin), kinds_[kind].name.mnemonic, origin.process, origin.test};
}

void Tally::report_findings()
{
    for (const auto &[key, file] : files_) {
        const Watch &watch = key.first < 0 ? ledger->watch : ledger->files[key.first].watch;
        report_.set_watched(file.id, counts::checks_made(watch, file.has_reached_heap));
        if ((ledger->finds_outlets || ledger->mutant.kind) && !watch.is_runtime && key.first != VDSO_CODE)
            report_.set_probed(file.id);
        for (const auto &[where, lanes] : file.outlets) {
            const auto [offset, kind, identity] = where;
            report_.add(counts::Outlet{{file.id, offset}, kind, lanes, identity});
        }
    }
    report_.add(ledger->mutant);
    for (const auto &[breach, origin] : breaches_)
        report_.add(counts::Breach{.culprit = culprit_of(breach.culprit, breach.instruction, origin),
                                   .what = CHANGED[breach.what % std::size(CHANGED)],
                                   .entry = position_of(breach.entry, origin),
                                   .ret = position_of(breach.ret, origin),
                                   .call = position_of(breach.call, origin),
                                   .is_direct = breach.is_direct});
    for (const auto &[overrun, origin] : overruns_)
        report_.add(counts::Overrun{.culprit = culprit_of(overrun.place, overrun.instruction, origin),
                                    .is_store = overrun.is_store,
                                    .size = overrun.size,
                                    .block_size = overrun.block_size,
                                    .position = overrun.position});
}
