// Code that the kernel changes for the program. No write faults then, so a guard on the page would not notice.
#include "engine/linux/calls.h"
#include "engine/pages.h"

namespace {

struct Inode {
    u64 device, number;
    bool operator==(const Inode &) const = default;
};

// The file that each low descriptor was last opened on for writing. It may have been closed since.
Inode writers[1024];
// Most processes never open /proc/PID/mem, and their writes need no second look.
bool has_opened_memory;

Inode inode_of(const struct stat &status) { return {status.st_dev, status.st_ino}; }
Inode inode_of(const FileRecord &file) { return {file.identity.device, file.identity.inode}; }

// Returns PID if the file is /proc/PID/mem or that of one of its threads, and otherwise 0.
int owner_of_memory(int file)
{
    Text name;
    if (!name_system_file(file, name) || !name.view().ends_with("/mem"))
        return 0;
    std::string_view rest = name.view();
    return take_prefix(rest, "/proc/") ? take_number(rest) : 0;
}

// From now on the blocks of each such region compare their source whenever they are entered.
void distrust(auto is_affected)
{
    for (Region &region : all_regions()) {
        if (!region.is_volatile && is_affected(region)) {
            region.is_volatile = true;
            invalidate(region.start, region.end);
        }
    }
}

}  // namespace

void notice_writer(int file, const struct stat &status)
{
    if (!S_ISREG(status.st_mode))
        return;
    if (status.st_mode == (S_IFREG | S_IRUSR | S_IWUSR) && !status.st_size && owner_of_memory(file))
        has_opened_memory = true;
    Locked locked;
    if (file < std::ssize(writers))
        writers[file] = inode_of(status);
    // The launcher looks for the writers of a file that is first mapped after this.
    ledger->was_opened_to_write[status.st_ino % INODE_BUCKETS] = true;
    for (FileRecord &code : std::span(ledger->files, std::min(ledger->file_count.load(), MAX_FILES))) {
        if (inode_of(code) == inode_of(status)) {
            code.has_writer = true;
            ledger->writer_count++;
        }
    }
}

bool has_writer(const Region &region) { return region.file >= 0 && ledger->files[region.file].has_writer; }

void follow_writers()
{
    static std::atomic<u32> followed;
    if (followed == ledger->writer_count)
        return;
    Locked locked;
    u32 count = ledger->writer_count;
    distrust(has_writer);
    followed = count;
}

bool may_be_written(int file)
{
    struct stat status, other;
    if (sys(SYS_fstat, file, &status) || !S_ISREG(status.st_mode))
        return false;
    if ((sys(SYS_fcntl, file, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return true;
    for (int writer = 0; writer < std::ssize(writers); writer++)
        if (writer != file && writers[writer] == inode_of(status) && sys(SYS_fstat, writer, &other) == 0 &&
            inode_of(other) == inode_of(status))
            return true;
    return false;
}

void notice_write(int file, long offset, u64 size)
{
    int owner = has_opened_memory ? owner_of_memory(file) : 0;
    if (!owner)
        return;
    if (owner != sys(SYS_getpid))
        refuse("writes to the memory of another process, as a debugger does");
    u64 start = offset == AT_POSITION ? sys(SYS_lseek, file, 0, SEEK_CUR) - size : offset;
    with_lock([=] { invalidate(round_down(start, PAGE), round_up(start + size, PAGE)); });
}

long advise(const Arguments &arguments)
{
    constexpr int GUARD_INSTALL = 102;
    const u64 start = arguments[0], end = round_up(start + arguments[1], PAGE);
    if (start % PAGE || end <= start)
        return pass_on(SYS_madvise, arguments);
    switch (int(arguments[2])) {
    case MADV_WIPEONFORK: case MADV_DONTFORK:
        with_lock([=] { distrust([=](const Region &region) { return region.start < end && region.end > start; }); });
        break;
    case MADV_DONTNEED: case MADV_DONTNEED_LOCKED: case MADV_FREE: case MADV_REMOVE: case GUARD_INSTALL:
        Locked locked;
        invalidate(start, end);
        return sys(SYS_madvise, start, arguments[1], arguments[2]);
    }
    return pass_on(SYS_madvise, arguments);
}
