// The calls that take a path. Some files of /proc and /sys would give away the host's chip or the engine.
//
// The kernel resolves each path, and is then asked what it has reached. So relative paths and links need no parser.
#include <dirent.h>
#include <linux/openat2.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#include "engine/linux/calls.h"
#include "engine/record.h"

namespace {

bool read_link(const char *link, Text &target)
{
    char buffer[PATH_MAX];
    long size = sys(SYS_readlink, link, buffer, sizeof buffer);
    if (!is_error(size))
        target << std::string_view(buffer, size);
    return !is_error(size);
}

// Returns false for most files that are not in /proc or /sys, which are on no disk and take no room.
bool name_system_file(int file, const struct stat &status, Text &name)
{
    return major(status.st_dev) == 0 && status.st_blocks == 0 &&
           read_link((Text() << "/proc/thread-self/fd/" << file).c_str(), name);
}

bool name_system_path(int folder, const char *path, Text &name)
{
    long file = sys(SYS_openat, folder, path, O_PATH | O_CLOEXEC);
    if (is_error(file))
        return false;
    bool is_named = ::name_system_file(file, name);
    sys(SYS_close, file);
    return is_named;
}

// Calls `visit` with each entry in the answer of getdents64.
void each_entry(char *start, long size, auto visit)
{
    for (char *next = start; next < start + size;) {
        auto *entry = (dirent64 *)next;
        next += entry->d_reclen;
        visit(entry);
    }
}

bool is_file(const char *path, int program)
{
    struct stat status;
    const FileRecord::Identity &identity = ledger->files[program].identity;
    return sys(SYS_stat, path, &status) == 0 && status.st_dev == identity.device && status.st_ino == identity.inode;
}

// The launcher holds each file of code open, so its descriptor leads to a program that has lost its name.
bool find_in_launcher(int program, Text &link)
{
    Text descriptors;
    descriptors << "/proc/" << ledger->launcher_pid << "/fd/";
    long folder = sys(SYS_open, descriptors.c_str(), O_RDONLY | O_CLOEXEC), size;
    if (is_error(folder))
        return false;
    alignas(dirent64) char entries[PAGE];
    while (link.view().empty() && (size = sys(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        each_entry(entries, size, [&](dirent64 *entry) {
            if (link.view().empty() && is_file((Text() << descriptors.view() << entry->d_name).c_str(), program))
                link << descriptors.view() << entry->d_name;
        });
    }
    sys(SYS_close, folder);
    return !link.view().empty();
}

// Returns the program that `path` stands for if it is a process's `exe`, and otherwise NO_CODE.
int program_behind(int folder, std::string_view path)
{
    constexpr std::string_view LINK = "exe";
    if (image == NO_IMAGE || (path != LINK && !path.ends_with("/exe")))
        return NO_CODE;
    // The usual path works without a free descriptor.
    if (path == "/proc/self/exe")
        return ledger->images[image].program;
    path.remove_suffix(LINK.size());
    Text name;
    if (!name_system_path(folder, (Text() << path << ".").c_str(), name))
        return NO_CODE;
    std::string_view rest = name.view();
    int pid = take_prefix(rest, "/proc/") ? take_number(rest) : 0;
    if (pid == sys(SYS_getpid))
        return ledger->images[image].program;
    for (u32 index = 0; pid > 0 && index < ledger->image_count; index++) {
        const ImageRecord &other = ledger->images[index];
        if (other.state == Slot::live && other.pid == pid && !other.is_replaced)
            return other.program;
    }
    return NO_CODE;
}

// A file in memory can be sought in, but only a pipe escapes the limit on the size of files.
long open_text(std::string_view text, u64 flags)
{
    rlimit limit;
    sys(SYS_getrlimit, RLIMIT_FSIZE, &limit);
    if (text.size() <= limit.rlim_cur) {
        long file = sys(SYS_memfd_create, "chip", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
        if (!is_error(file))
            sys(SYS_pwrite64, file, text.data(), text.size(), 0);
        return file;
    }
    int ends[2];
    if (long error = sys(SYS_pipe2, ends, (flags & O_CLOEXEC) | O_NONBLOCK))
        return error;
    sys(SYS_fcntl, ends[1], F_SETPIPE_SZ, text.size());
    bool is_whole = sys(SYS_write, ends[1], text.data(), text.size()) == long(text.size());
    sys(SYS_close, ends[1]);
    if (is_whole)
        return ends[0];
    sys(SYS_close, ends[0]);
    return -ENOMEM;
}

// Returns the descriptor that the program gets for a file which the kernel has opened.
long present(int file, u64 flags)
{
    struct stat status;
    if (sys(SYS_fstat, file, &status))
        return file;
    if ((flags & O_ACCMODE) != O_RDONLY) {
        notice_writer(file, status);
        return file;
    }
    Text name, text;
    if (!name_system_file(file, status, name))
        return file;
    bool is_cpuinfo = name.view() == "/proc/cpuinfo", is_absent = chip_lacks(name.view());
    if (!is_absent && (flags & O_PATH || !(is_cpuinfo || describe_chip_file(name.view(), text))))
        return file;
    sys(SYS_close, file);
    return is_absent ? -ENOENT : open_text(is_cpuinfo ? ledger->cpuinfo : text.view(), flags);
}

long answer_link(int program, u64 buffer, int room)
{
    if (room <= 0)
        return -EINVAL;
    Text link, target;
    if (is_file(ledger->paths[program], program) || !find_in_launcher(program, link) || !read_link(link.c_str(), target))
        target << ledger->paths[program];
    u64 size = std::min<u64>(target.view().size(), room);
    return guarded([&] { memcpy((void *)buffer, target.c_str(), size); }) ? size : -EFAULT;
}

// Returns false if the call opens nothing. `rest` are the arguments after the path.
bool find_open_flags(long number, const u64 *rest, u64 &flags)
{
    switch (number) {
    case SYS_open: case SYS_openat: flags = rest[0]; return true;
    case SYS_creat: flags = O_WRONLY; return true;
    case SYS_openat2: return guarded([&] { flags = ((const open_how *)rest[0])->flags; });
    }
    return false;
}

bool follows_links(long number, const u64 *rest, u64 open_flags)
{
    switch (number) {
    case SYS_lstat: return false;
    case SYS_statx: return !(rest[0] & AT_SYMLINK_NOFOLLOW);
    case SYS_newfstatat: case SYS_faccessat2: return !(rest[1] & AT_SYMLINK_NOFOLLOW);
    }
    return !(open_flags & O_NOFOLLOW);
}

}  // namespace

bool name_system_file(int file, Text &name)
{
    struct stat status;
    return sys(SYS_fstat, file, &status) == 0 && name_system_file(file, status, name);
}

bool reach_program(int folder, std::string_view path, Text &real_path)
{
    int program = program_behind(folder, path);
    if (program == NO_CODE)
        return false;
    if (is_file(ledger->paths[program], program) || !find_in_launcher(program, real_path))
        real_path << ledger->paths[program];
    return true;
}

long call_with_path(long number, Arguments arguments, int index)
{
    Text path, other;
    if (!arguments[index] || !read_string(path, (const char *)arguments[index]))
        return pass_on(number, arguments);
    const int folder = index ? arguments[0] : AT_FDCWD;
    const u64 *rest = &arguments[index + 1];
    if (number == SYS_readlink || number == SYS_readlinkat) {
        int program = program_behind(folder, path.view());
        return program == NO_CODE ? pass_on(number, arguments) : answer_link(program, rest[0], rest[1]);
    }
    u64 flags = 0;
    const bool opens = find_open_flags(number, rest, flags);
    if (follows_links(number, rest, flags) && reach_program(folder, path.view(), other))
        arguments[index] = (u64)other.c_str();
    else if (!opens && strstr(path.c_str(), "index") && name_system_path(folder, path.c_str(), other) &&
             chip_lacks(other.view()))
        return -ENOENT;
    long result = pass_on(number, arguments);
    return opens && !is_error(result) ? present(result, flags) : result;
}

long list_folder(const Arguments &arguments)
{
    long size = pass_on(SYS_getdents64, arguments);
    Text folder;
    if (size <= 0 || !name_system_file(arguments[0], folder) || !folder.view().ends_with("/cache"))
        return size;
    char *start = (char *)arguments[1], *kept = start;
    each_entry(start, size, [&](dirent64 *entry) {
        u64 length = entry->d_reclen;
        if (!chip_lacks((Text() << folder.view() << "/" << entry->d_name).view()))
            kept = (char *)memmove(kept, entry, length) + length;
    });
    // An empty answer would end the listing.
    return kept == start ? list_folder(arguments) : kept - start;
}
