// The files of /proc and /sys that would give away the host's chip or the engine.
#include "engine/linux/calls.h"
#include "engine/record.h"

const char *program_behind(std::string_view path)
{
    if (!take_prefix(path, "/proc/") || !path.ends_with("/exe"))
        return nullptr;
    if (path == "self/exe" || path == "thread-self/exe")
        return program_path();
    int pid = take_number(path);
    for (u32 index = 0; pid > 0 && path == "/exe" && index < ledger->image_count; index++) {
        const ImageRecord &other = ledger->images[index];
        if (other.state == Slot::live && other.pid == pid && !other.is_replaced)
            return ledger->paths[other.program];
    }
    return nullptr;
}

static long open_text(std::string_view text, u64 flags)
{
    long file = sys(SYS_memfd_create, "chip", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
    if (!is_error(file))
        sys(SYS_pwrite64, file, text.data(), text.size(), 0);
    return file;
}

// Returns the size in bytes that CPUID gives for the cache whose size `path` asks for, or 0.
static u64 cache_size(std::string_view path)
{
    constexpr u32 INTEL_LEAF = 4, AMD_LEAF = 0x8000001d, TYPE = 31;
    if (!take_prefix(path, "/sys/devices/system/cpu/cpu"))
        return 0;
    take_number(path);
    if (!take_prefix(path, "/cache/index"))
        return 0;
    u32 index = take_number(path);
    auto [type, shape, sets, unused] = chip->cpuid(chip->cpuid(INTEL_LEAF, 0)[0] ? INTEL_LEAF : AMD_LEAF, index);
    u64 ways = (shape >> 22) + 1, partitions = (shape >> 12 & 0x3ff) + 1, line = (shape & 0xfff) + 1;
    return path == "/size" && type & TYPE ? ways * partitions * line * (sets + 1) : 0;
}

static long answer_link(std::string_view target, u64 buffer, int room)
{
    if (room <= 0)
        return -EINVAL;
    u64 size = std::min<u64>(target.size(), room);
    return guarded([&] { memcpy((void *)buffer, target.data(), size); }) ? size : -EFAULT;
}

static bool follows_links(long number, const Arguments &arguments)
{
    return !((number == SYS_newfstatat && arguments[3] & AT_SYMLINK_NOFOLLOW) ||
             (number == SYS_statx && arguments[2] & AT_SYMLINK_NOFOLLOW));
}

long call_with_path(long number, Arguments arguments, int index)
{
    Text path;
    if (!arguments[index] || !read_string(path, (const char *)arguments[index]))
        return interruptible(number, arguments);
    if (number == SYS_open || number == SYS_openat) {
        if (path.view() == "/proc/cpuinfo")
            return open_text(ledger->cpuinfo, arguments[index + 1]);
        if (u64 size = cache_size(path.view()))
            return open_text((Text() << long(size >> 10) << "K\n").view(), arguments[index + 1]);
    }
    const char *program = program_behind(path.view());
    if (program && (number == SYS_readlink || number == SYS_readlinkat))
        return answer_link(program, arguments[index + 1], arguments[index + 2]);
    if (program && follows_links(number, arguments))
        arguments[index] = (u64)program;
    return pass_on(number, arguments);
}
