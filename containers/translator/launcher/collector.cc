#include "launcher/collector.h"

#include <linux/futex.h>

#include "counts/drivers.h"

// A slot keeps this much of its memory for its next user, which saves a short process most of its page faults.
constexpr u64 KEPT_BYTES = 512 << 10;

static void trim(void *start, u64 used, u64 size)
{
    if (used > KEPT_BYTES)
        madvise((u8 *)start + KEPT_BYTES, size - KEPT_BYTES, MADV_REMOVE);
}

// The command runs nothing until its first file has been opened, so the plan is in time.
Collector::Collector(Tally &tally, Snapshots &snapshots) : tally_(tally), snapshots_(snapshots), images_(MAX_IMAGES)
{
    ledger->finds_outlets = options.mutant.finds_outlets;
    counts::plan_mutant(options.mutant, ledger->mutant);
    counts::limit_cpu_time(options.mutant);
}

static u64 identity_of(const std::string &readable)
{
    int descriptor = open(readable.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    u64 identity = counts::identity_of(descriptor);
    close(descriptor);
    return identity;
}

// Some file systems keep times in steps of two seconds.
static bool is_settled(const FileRecord &file)
{
    using namespace std::chrono;
    return system_clock::now().time_since_epoch() - nanoseconds(file.identity.changed) > 3s;
}

void Collector::open_new_files()
{
    u32 count = std::min(ledger->file_count.load(), MAX_FILES);
    for (u32 index = first_unopened_; index < count; index++) {
        FileRecord &file = ledger->files[index];
        if (file.state == FileRecord::ASKED) {
            std::string path = ledger->paths[index];
            std::string readable = "/proc/" + std::to_string(file.thread_id) + "/fd/" + std::to_string(file.descriptor);
            if (access(readable.c_str(), R_OK) < 0)
                readable = path;
            tally_.open_file(index, path, readable);
            find_hooks(file, path, readable);
            file.watch = counts::watch_for(options.checks, path, readable);
            file.code_identity = options.mutant.kind ? identity_of(readable) : 0;
            file.is_settled = is_settled(file);
            if (is_open_for_writing(file))
                file.has_writer = true;
            file.state = FileRecord::OPENED;
            syscall(SYS_futex, &file.state, FUTEX_WAKE, INT_MAX);
        }
        first_unopened_ += index == first_unopened_ && file.state == FileRecord::OPENED;
    }
}

static std::vector<std::string> split_arguments(std::string_view text)
{
    std::vector<std::string> arguments;
    while (!text.empty()) {
        arguments.emplace_back(text.substr(0, text.find('\0')));
        text.remove_prefix(std::min(arguments.back().size() + 1, text.size()));
    }
    return arguments;
}

void Collector::read_log(int index)
{
    Image &image = images_[index];
    const ImageRecord &record = ledger->images[index];
    const u64 end = record.log_size;
    if (record.parent != NO_IMAGE) {
        read_log(record.parent);
        if (!image.read_to)
            image.origin.process = images_[record.parent].origin.process;
    }
    image.origin.pid = record.pid;
    while (image.read_to < end) {
        auto *entry = (const LogEntry *)(ledger->logs[index] + image.read_to);
        std::string_view text((const char *)(entry + 1), entry->count);
        if (entry->kind == LogEntry::COMMAND)
            image.origin.process = tally_.process(split_arguments(text));
        else if (entry->kind == LogEntry::TEST)
            image.origin.test = tally_.test(std::string(text));
        else if (entry->kind >= LogEntry::BREACH)
            tally_.add_finding(*entry, image.origin);
        else
            image.counters.push_back({entry, image.origin});
        image.read_to += entry->size();
    }
}

int Collector::describer_of(int image, u32 number) const
{
    while (number < ledger->images[image].first_block)
        image = ledger->images[image].parent;
    return image;
}

const Collector::Counter &Collector::counter(int image, u32 number) const
{
    image = describer_of(image, number);
    return images_[image].counters.at(number - ledger->images[image].first_block);
}

// The counts are left at zero for the slot's next user.
void Collector::count_thread(int image, long *counts, bool is_killed)
{
    u32 size = ledger->images[image].first_block + images_[image].counters.size();
    for (u32 number = 0; number < size; number++) {
        if (!counts[number])
            continue;
        long count = std::exchange(counts[number], 0);
        int describer = describer_of(image, number);
        if (ledger->images[describer].program == BUILDER && !is_killed) {
            images_[describer].shared_counts.resize(images_[describer].counters.size());
            images_[describer].shared_counts.at(number) += count;
            continue;
        }
        const Counter &own = counter(image, number);
        bool is_rest = own.entry->kind == LogEntry::REST;
        const Counter &block = is_rest ? counter(image, own.entry->block) : own;
        int first = is_rest ? own.entry->count : 0;
        if (is_killed)
            tally_.add_unfinished(*block.entry, first, is_rest ? -count : count, block.origin);
        else
            tally_.add(*block.entry, first, is_rest ? -count : count, block.origin);
        if (!is_killed && !is_rest && describer == image && !is_last_collection_)
            snapshots_.note_translation(*block.entry);
    }
    trim(counts, size * sizeof *counts, COUNTER_BYTES);
}

void Collector::count_image(int image, bool is_killed)
{
    read_log(image);
    if (is_killed)
        tally_.add_killed(images_[image].origin);
    for (u32 index = 0; index < ledger->thread_count; index++) {
        ThreadRecord &thread = ledger->threads[index];
        if (thread.state == Slot::live && thread.image == image) {
            count_thread(image, ledger->counters[index], is_killed);
            thread.state = Slot::free;
        }
    }
    for (u32 index = 0; index < std::min(ledger->crash_count.load(), MAX_CRASHES); index++)
        if (ledger->crash_stands[index] && ledger->crashes[index].image == image &&
            ledger->crash_stands[index].exchange(false))
            tally_.add(ledger->crashes[index], images_[image].origin);
    images_[image].is_counted = true;
}

void Collector::add_shared_counts()
{
    for (Image &builder : images_) {
        for (u32 number = 0; number < builder.shared_counts.size(); number++)
            if (long count = builder.shared_counts[number])
                tally_.add(*builder.counters[number].entry, 0, count, builder.origin);
        builder.shared_counts.clear();
    }
}

// An image stays for as long as a child of it needs its log.
void Collector::free_images()
{
    std::vector<bool> is_needed(MAX_IMAGES);
    u32 count = ledger->image_count;
    for (u32 index = 0; index < count; index++)
        if (ledger->images[index].state == Slot::live && !images_[index].is_counted)
            for (int image = index; image != NO_IMAGE; image = ledger->images[image].parent)
                is_needed[image] = true;
    for (u32 index = 0; index < count; index++) {
        if (images_[index].is_counted && !is_needed[index]) {
            trim(ledger->logs[index], images_[index].read_to, LOG_BYTES);
            images_[index] = {};
            ledger->images[index].state = Slot::free;
        }
    }
}

static bool is_gone(int pid) { return pid > 0 && kill(pid, 0) < 0 && errno == ESRCH; }

static bool has_ended(int image)
{
    if (!ledger->images[image].is_replaced && !is_gone(ledger->images[image].pid))
        return false;
    for (u32 index = 0; index < ledger->thread_count; index++) {
        const ThreadRecord &thread = ledger->threads[index];
        if (int sharer = thread.sharer; sharer && thread.state == Slot::live && thread.image == image && !is_gone(sharer))
            return false;
    }
    return true;
}

static bool was_killed(const ImageRecord &image) { return image.is_at_work && !image.is_replaced; }

// Such a process may be a test that had yet to fail. A test driver judges its children, unless it is killed too.
bool Collector::was_killed_unjudged(const ImageRecord &image) const
{
    if (!was_killed(image))
        return false;
    if (!counts::is_test_driver(tally_.path_of(image.parent_program)) || killed_pids_.contains(image.parent_pid))
        return true;
    for (u32 index = 0; index < ledger->image_count; index++) {
        const ImageRecord &parent = ledger->images[index];
        if (parent.state == Slot::live && parent.pid == image.parent_pid && !parent.is_replaced && has_ended(index))
            return was_killed_unjudged(parent);
    }
    return false;
}

void Collector::note_finished()
{
    for (u32 index = 0; index < ledger->image_count; index++)
        images_[index].is_finished = ledger->images[index].state == Slot::live && has_ended(index);
}

// A builder is never counted, and so keeps its log for good.
void Collector::collect(bool all)
{
    // A signal to a whole group may end a child first, so a killed child waits for its parent while slots are plentiful.
    int may_wait = all ? 0 : MAX_IMAGES / 16;
    is_last_collection_ = all;
    for (u32 index = 0; index < ledger->image_count; index++) {
        const ImageRecord &image = ledger->images[index];
        if (image.state != Slot::live || image.program == BUILDER || images_[index].is_counted ||
            !(all || has_ended(index)))
            continue;
        const bool is_killed = (all && !images_[index].is_finished) || was_killed_unjudged(image);
        if (!is_killed && was_killed(image) && !is_gone(image.parent_pid) && may_wait-- > 0)
            continue;
        if (is_killed)
            killed_pids_.insert(image.pid);
        count_image(index, is_killed);
    }
    if (all)
        add_shared_counts();
    else
        free_images();
    save_profile(all);
}
