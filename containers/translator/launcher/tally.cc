#include "launcher/tally.h"

#include <set>

#include "launchers/histogram.h"

constexpr int VECTOR_LENGTHS = 8, KIND_SHIFT = 48;

static bool is_plain_integer(const std::string &isa_set)
{
    static const std::set<std::string> PLAIN = {"I86",  "I186", "I386",  "I486REAL", "PENTIUMREAL", "PPRO",
                                                "CMOV", "CET",  "PAUSE", "LONGMODE", "PREFETCH_NOP"};
    return PLAIN.contains(isa_set);
}

Tally::Tally()
    : report_(options.histogram.empty() ? "" : beside_histogram(".")), kind_numbers_(BX_IA_LAST * VECTOR_LENGTHS)
{
}

void Tally::open_file(int index, const std::string &path, const std::string &readable)
{
    files_[{index, 0}].id = report_.file(path, readable);
}

u32 Tally::kind_of(const LoggedInstruction &one)
{
    if (one.opcode >= BX_IA_LAST)
        fail("a program has overwritten the translator's own memory, probably through a stray pointer");
    u16 &number = kind_numbers_[one.opcode * VECTOR_LENGTHS + one.vector_length];
    if (!number) {
        InstructionName name = name_of(one.opcode, one.vector_length);
        kinds_.push_back({name, !is_plain_integer(name.isa_set)});
        number = kinds_.size();
    }
    return number - 1;
}

Tally::File &Tally::file_of(int index, int pid) { return files_[{index, index == GENERATED_CODE ? pid : 0}]; }

void Tally::add(const LogEntry &block, int first, long count, const Origin &origin)
{
    File &file = file_of(block.file, origin.pid);
    auto *all = (const LoggedInstruction *)(&block + 1);
    u64 offset = block.offset;
    for (int i = 0; i < block.count; offset += all[i++].size) {
        if (i < first)
            continue;
        u32 index = kind_of(all[i]);
        Kind &kind = kinds_[index];
        kind.total += count;
        kind.slow += all[i].is_slow ? count : 0;
        if (!kind.has_site) {
            if (index >= file.plain_totals.size())
                file.plain_totals.resize(kinds_.size());
            file.plain_totals[index] += count;
            continue;
        }
        Site &site = file.sites[u64(index) << KIND_SHIFT | offset];
        site.count += count;
        if (block.time < site.time) {
            site.time = block.time;
            site.origin = origin;
        }
    }
}

void Tally::add_unfinished(const LogEntry &block, int first, long count, const Origin &origin)
{
    File &file = file_of(block.file, origin.pid);
    auto *all = (const LoggedInstruction *)(&block + 1);
    for (int i = first; i < block.count; i++)
        file.unfinished[kind_of(all[i])] += count;
}

void Tally::report_file(const File &file)
{
    auto executed = [&](u64 kind, long count) {
        const InstructionName &name = kinds_[kind].name;
        return counts::Executed{.file = file.id, .mnemonic = name.mnemonic, .sets = name.isa_set, .count = u64(count)};
    };
    for (u64 kind = 0; kind < file.plain_totals.size(); kind++)
        if (file.plain_totals[kind] > 0)
            report_.add(executed(kind, file.plain_totals[kind]));
    for (const auto &[kind, count] : file.unfinished) {
        counts::Executed one = executed(kind, count);
        one.is_unfinished = true;
        if (count > 0)
            report_.add(one);
    }
    for (const auto &[key, site] : file.sites) {
        counts::Executed one = executed(key >> KIND_SHIFT, site.count);
        one.offset = key & ((1ul << KIND_SHIFT) - 1);
        one.has_site = true;
        one.process = site.origin.process;
        one.test = site.origin.test;
        one.first_reached = site.time;
        if (site.count > 0)
            report_.add(one);
    }
}

static std::string formatted(const char *format, auto... values)
{
    char text[512];
    snprintf(text, sizeof text, format, values...);
    return text;
}

std::string Tally::path_of(int program) const
{
    if (program == CALLER)
        return caller_;
    return u32(program) < MAX_FILES ? ledger->paths[program] : "";
}

void Tally::report_crash(const CrashRecord &crash, const Origin &origin)
{
    bool has_code = crash.file != NO_CODE;
    std::string mnemonic = has_code ? kinds_[kind_of(crash.instruction)].name.mnemonic : "";
    report_.add(counts::Crash{.process = origin.process,
                              .signal = crash.signal,
                              .file = has_code ? file_of(crash.file, origin.pid).id : counts::kNone,
                              .offset = crash.offset,
                              .bytes = std::string((const char *)crash.bytes, crash.instruction.size),
                              .mnemonic = mnemonic,
                              .address = crash.address,
                              .alignment = crash.alignment,
                              .program = path_of(crash.program),
                              .parent = path_of(crash.parent_program),
                              .cause = crash.is_fetch && crash.signal == SIGSEGV ? "fetch" : ""});
    if (crash.signal != SIGILL || !has_code)
        return;
    std::ranges::transform(mnemonic, mnemonic.begin(), tolower);
    report(
        "sde-error.txt",
        formatted("TID 0 SDE-ERROR: Executed instruction not valid for specified chip (%s): 0x%lx %s\nImage: %.16s\n",
                  ledger->chip.name, crash.pc, mnemonic.c_str(), crash.program_name));
}

std::string Tally::histogram() const
{
    Histogram histogram;
    for (const Kind &kind : kinds_)
        if (kind.total > 0)
            histogram.add(kind.name.mnemonic, kind.name.isa_set, kind.total);
    return histogram.text(EMULATOR_NAME, EMULATOR_VERSION);
}

std::string Tally::slow_instructions() const
{
    std::map<std::string, long> counts;
    for (const Kind &kind : kinds_)
        if (kind.slow > 0)
            counts[kind.name.mnemonic + "\t" + kind.name.isa_set] += kind.slow;
    std::multimap<long, std::string, std::greater<>> hottest;
    for (const auto &[name, count] : counts)
        hottest.emplace(count, name);
    std::string text;
    for (const auto &[count, name] : hottest)
        text += formatted("%ld\t%s\n", count, name.c_str());
    return text;
}

// The histogram stays only if every other file was written, since readers take it to mean a complete launch.
void Tally::write(bool is_exact)
{
    for (const auto &[time, crash] : crashes_)
        if (crash.first.file != NO_CODE)
            file_of(crash.first.file, crash.second.pid);
    for (auto &[key, file] : files_) {
        if (key.first < 0)
            file.id = key.first == VDSO_CODE ? report_.vdso() : report_.generated(key.second);
        report_file(file);
    }
    for (const auto &[time, crash] : crashes_)
        report_crash(crash.first, crash.second);
    report_findings();
    if (!options.slow_instructions.empty())
        save(options.slow_instructions, slow_instructions());
    if (options.histogram.empty())
        return;
    std::string reason = report_.write(is_exact);
    save(options.histogram, histogram());
    if (!reason.empty()) {
        unlink(options.histogram.c_str());
        fail(reason);
    }
}
