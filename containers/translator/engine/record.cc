#include "engine/record.h"

int segment, image = NO_IMAGE;

static u32 counter_count;
static u64 populated_log;
static char test_name[1024];
static u64 test_name_size;

void attach_ledger(int id)
{
    long start = sys(SYS_shmat, id, take_addresses(sizeof(Ledger)), 0);
    if (is_error(start))
        die(Text() << "the translator cannot attach its launcher's shared memory (errno " << -start << ")");
    sys(SYS_madvise, start, sizeof(Ledger), MADV_DONTDUMP);
    segment = id;
    ledger = (Ledger *)start;
    chip = &ledger->chip;
}

const char *program_path()
{
    int program = image == NO_IMAGE ? BUILDER : ledger->images[image].program;
    return program < 0 ? "the program" : ledger->paths[program];
}

// Returns the path under which the file was opened, which it writes to `path`.
static std::string_view name_file(int descriptor, char (&path)[PATH_MAX])
{
    constexpr std::string_view DELETED = " (deleted)";
    long size = sys(SYS_readlink, (Text() << "/proc/thread-self/fd/" << descriptor).c_str(), path, PATH_MAX - 1);
    if (is_error(size))
        refuse("loads code while /proc is not mounted");
    return {path, size - (std::string_view(path, size).ends_with(DELETED) ? DELETED.size() : 0)};
}

static u64 nanoseconds(timespec time) { return time.tv_sec * 1'000'000'000ul + time.tv_nsec; }

FileRecord::Identity identity_of(const struct stat &status)
{
    return {status.st_dev, status.st_ino, u64(status.st_size), nanoseconds(status.st_mtim),
            nanoseconds(status.st_ctim)};
}

int register_file(int descriptor)
{
    struct stat status;
    if (is_error(sys(SYS_fstat, descriptor, &status)) || !S_ISREG(status.st_mode))
        return GENERATED_CODE;
    FileRecord::Identity identity = identity_of(status);
    // Each hard link gets a record of its own, since the path is what /proc/self/exe and the counts give.
    char buffer[PATH_MAX];
    std::string_view path = name_file(descriptor, buffer);
    for (u32 index = 0, count = std::min(ledger->file_count.load(), MAX_FILES); index < count; index++) {
        const FileRecord &known = ledger->files[index];
        if (known.state == FileRecord::OPENED && known.identity == identity && ledger->paths[index] == path)
            return index;
    }

    u32 index = ledger->file_count++;
    if (index >= MAX_FILES)
        give_up(Text() << "the command runs code from more than " << MAX_FILES << " files");
    FileRecord &file = ledger->files[index];
    std::ranges::copy(path, ledger->paths[index]);
    file.identity = identity;
    file.thread_id = sys(SYS_gettid);
    file.descriptor = descriptor;
    file.state = FileRecord::ASKED;
    ring_launcher();
    while (file.state == FileRecord::ASKED)
        wait_for_launcher(&file.state, FileRecord::ASKED);
    return index;
}

// When all are taken, the launcher may yet free those of processes that have ended.
template <class Record, u32 SIZE> static int take_slot(Record (&all)[SIZE], std::atomic<u32> &count, const char *what)
{
    constexpr int MOST_WAITS = 250;
    for (int waits = 0; waits < MOST_WAITS; waits++) {
        for (u32 index = 0; index < SIZE; index++) {
            Slot expected = Slot::free;
            if (all[index].state != Slot::free || !all[index].state.compare_exchange_strong(expected, Slot::taken))
                continue;
            for (u32 seen = count; seen <= index && !count.compare_exchange_weak(seen, index + 1);) {}
            return index;
        }
        ring_launcher();
        wait_for_launcher(&all[0].state, u32(Slot::live));
    }
    give_up(Text() << "the command has more than " << SIZE << " " << what << " at once");
}

static int take_image(int parent, int program, int parent_program, int pid)
{
    int index = take_slot(ledger->images, ledger->image_count, "processes");
    ImageRecord &record = ledger->images[index];
    record.pid = pid;
    record.is_replaced = record.is_at_work = false;
    record.parent = parent;
    record.first_block = counter_count;
    record.program = program;
    record.parent_program = parent_program;
    // Without a pid, this is the parent, which is about to fork.
    record.parent_pid = sys(pid ? SYS_getppid : SYS_getpid);
    record.log_size = 0;
    record.state = Slot::live;
    return index;
}

int find_parent_program(int replaced)
{
    if (replaced != NO_IMAGE)
        return ledger->images[replaced].parent_program;
    int parent = sys(SYS_getppid);
    for (u32 index = 0; index < ledger->image_count; index++) {
        const ImageRecord &record = ledger->images[index];
        if (record.state == Slot::live && record.pid == parent && !record.is_replaced)
            return record.program;
    }
    return NO_PARENT;
}

void begin_image(int program, int parent_program)
{
    image = take_image(NO_IMAGE, program, parent_program, sys(SYS_getpid));
}

void inherit_counters(int parent, u32 count)
{
    ledger->images[image].parent = parent;
    std::atomic_thread_fence(std::memory_order_release);
    ledger->images[image].first_block = counter_count = count;
}

int take_image_for_fork()
{
    int program = ledger->images[image].program;
    return take_image(image, program, program, 0);
}

void adopt_image(int taken)
{
    image = taken;
    populated_log = 0;
    ledger->images[image].pid = sys(SYS_getpid);
    if (test_name_size)
        log_test(current_test());
}

void map_counters(Thread *t)
{
    int index = take_slot(ledger->threads, ledger->thread_count, "threads");
    t->record = &ledger->threads[index];
    t->record->image = image;
    t->record->sharer = 0;
    t->record->state = Slot::live;
    t->counters = ledger->counters[index];
    // An old size of 0 asks for a second mapping of the same pages.
    long mapped = sys(SYS_mremap, t->counters, 0, COUNTER_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, (u8 *)t + COUNTERS);
    if (is_error(mapped))
        give_up(Text() << "this kernel cannot map shared memory twice (errno " << -mapped << ")");
}

// The entry becomes visible to the launcher only when it is whole.
static void append(const LogEntry &entry, auto write_payload)
{
    constexpr u64 STEP = 16 << 10;
    std::atomic<u64> &size = ledger->images[image].log_size;
    u64 start = size.load(std::memory_order_relaxed), end = start + entry.size();
    if (end > LOG_BYTES)
        refuse("runs more code than the translator has room for");
    // A forked child mostly goes straight on to an exec, so the first page comes alone.
    for (; end > PAGE && populated_log < end; populated_log += STEP)
        populate(ledger->logs[image] + populated_log, STEP);
    auto *place = (LogEntry *)(ledger->logs[image] + start);
    *place = entry;
    write_payload(place + 1);
    size.store(end, std::memory_order_release);
}

void log_bytes(LogEntry::Kind kind, std::string_view text)
{
    append({.kind = kind, .count = u16(text.size())}, [&](void *place) { memcpy(place, text.data(), text.size()); });
}

u32 next_counter()
{
    if (counter_count == MAX_BLOCKS)
        refuse("runs more code than the translator has room for");
    return counter_count;
}

LoggedInstruction logged(const Instruction &one)
{
    return {.opcode = u16(one.counted_id()),
            .vector_length = u8(one.is_evex() ? one.bx.getVL() : 0),
            .is_slow = one.is_slow,
            .size = u8(one.end - one.start)};
}

u32 log_block(int file, u64 offset, Way way, const Instruction *all, int count)
{
    append({.kind = LogEntry::BLOCK, .way = way, .count = u16(count), .file = file, .offset = offset,
            .time = __rdtsc()},
           [&](void *place) { std::transform(all, all + count, (LoggedInstruction *)place, logged); });
    return std::exchange(counter_count, next_counter() + 1);
}

u32 log_rest(u32 block, int first_instruction)
{
    append({.kind = LogEntry::REST, .count = u16(first_instruction), .block = block}, [](void *) {});
    return std::exchange(counter_count, next_counter() + 1);
}

void log_command(char **arguments)
{
    Text all;
    for (; *arguments; arguments++)
        all << std::string_view(*arguments, strlen(*arguments) + 1);
    log_bytes(LogEntry::COMMAND, all.view());
}

void log_test(std::string_view name)
{
    test_name_size = std::min(name.size(), sizeof test_name);
    memmove(test_name, name.data(), test_name_size);
    log_bytes(LogEntry::TEST, current_test());
}

std::string_view current_test() { return {test_name, test_name_size}; }
