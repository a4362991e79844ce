// The system calls that change the program's mappings. Each drops the translations that it outdates.
#include <sys/shm.h>

#include "engine/linux/calls.h"
#include "engine/pages.h"
#include "engine/record.h"

constexpr int ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC;

// The engine has to read code, which a host with protection keys could forbid.
static int readable(int protection) { return protection & PROT_EXEC ? protection | PROT_READ : protection; }

static u64 end_of(u64 address, u64 size) { return round_up(address + size, PAGE); }

// The kernel refuses any other range.
static bool is_proper(u64 address, u64 size) { return address % PAGE == 0 && end_of(address, size) > address; }

long map_memory(u64 address, u64 size, int protection, int flags, int descriptor, u64 offset)
{
    bool is_shared = (flags & MAP_TYPE) != MAP_PRIVATE;
    bool is_file_of_code = protection & PROT_EXEC && !is_shared && !(flags & MAP_ANONYMOUS);
    int file = is_file_of_code ? register_file(descriptor) : GENERATED_CODE;
    Locked locked;
    if (flags & MAP_FIXED && is_proper(address, size))
        invalidate(address, end_of(address, size));
    long start = sys(SYS_mmap, address, size, readable(protection), flags, descriptor, offset);
    if (!is_error(start))
        note_mapping({.start = u64(start),
                      .end = end_of(start, size),
                      .file = file,
                      .offset = offset,
                      .protection = protection & ACCESS,
                      .is_volatile = is_shared || flags & (MAP_STACK | MAP_GROWSDOWN)});
    return start;
}

long unmap_memory(u64 address, u64 size)
{
    if (!is_proper(address, size))
        return -EINVAL;
    Locked locked;
    invalidate(address, end_of(address, size));
    long error = sys(SYS_munmap, address, size);
    if (!error)
        note_unmapping(address, end_of(address, size));
    return error;
}

long protect_memory(long number, const Arguments &arguments)
{
    constexpr u64 ASSUMED_STACK_SIZE = 64 << 20;
    u64 start = arguments[0], size = arguments[1], end = end_of(start, size);
    int protection = arguments[2];
    if (!is_proper(start, size))
        return sys(number, start, size, protection, arguments[3]);
    Locked locked;
    invalidate(start, end);
    if (long error = sys(number, start, size, readable(protection), arguments[3]))
        return error;
    if (protection & PROT_GROWSDOWN)
        note_mapping(
            {.start = end - ASSUMED_STACK_SIZE, .end = end, .protection = protection & ACCESS, .is_volatile = true});
    else
        note_protection(start, end, protection & ACCESS);
    return 0;
}

long move_memory(const Arguments &arguments)
{
    auto [old_start, old_size, size, flags, wanted, unused] = arguments;
    Locked locked;
    if (is_proper(old_start, old_size))
        invalidate(old_start, end_of(old_start, old_size));
    if (flags & MREMAP_FIXED && is_proper(wanted, size))
        invalidate(wanted, end_of(wanted, size));
    long start = sys(SYS_mremap, old_start, old_size, size, flags, wanted);
    if (is_error(start))
        return start;
    const Region *old = any_region(old_start);
    Region moved = old ? *old : Region{};
    moved.offset += old_start - moved.start;
    moved.start = start;
    moved.end = end_of(start, size);
    if (old_size && !(flags & MREMAP_DONTUNMAP))
        note_unmapping(old_start, end_of(old_start, old_size));
    note_mapping(moved);
    return start;
}

long attach_memory(const Arguments &arguments)
{
    if (arguments[2] & SHM_EXEC)
        refuse("runs code in System V shared memory");
    return sys(SYS_shmat, arguments[0], arguments[1], arguments[2]);
}
