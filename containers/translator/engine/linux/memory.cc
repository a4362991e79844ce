// The system calls that change the program's mappings. Each drops the translations that it outdates.
#include <sys/shm.h>

#include "engine/linux/calls.h"
#include "engine/pages.h"
#include "engine/record.h"
#include "engine/sharing.h"

constexpr int ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC;

// The engine has to read code, which a host with protection keys could forbid.
static int readable(int protection) { return protection & PROT_EXEC ? protection | PROT_READ : protection; }

static u64 end_of(u64 address, u64 size) { return round_up(address + size, PAGE); }

// The kernel refuses any other range.
static bool is_proper(u64 address, u64 size) { return address % PAGE == 0 && end_of(address, size) > address; }

u32 exec_denial;

long deny_exec_gain(const Arguments &arguments)
{
    const u64 flags = arguments[1];
    if (flags > (DENIES_EXEC_GAIN | DENIAL_IS_NOT_INHERITED) || flags == DENIAL_IS_NOT_INHERITED)
        return -EINVAL;
    if (exec_denial && exec_denial != flags)
        return -EPERM;
    exec_denial = flags;
    return 0;
}

static bool is_denied(int protection) { return exec_denial && protection & PROT_EXEC && protection & PROT_WRITE; }

static bool is_all_code(u64 start, u64 end)
{
    while (start < end && code_region(start))
        start = code_region(start)->end;
    return start >= end;
}

long map_memory(u64 address, u64 size, int protection, int flags, int descriptor, u64 offset)
{
    bool is_shared = (flags & MAP_TYPE) != MAP_PRIVATE;
    if (is_denied(protection))
        return -EACCES;
    // A fixed mapping mostly replaces one that was counted already.
    if (!(flags & MAP_FIXED) && exceeds_limits(size, !is_shared && protection & PROT_WRITE))
        return -ENOMEM;
    bool is_private_file = !is_shared && !(flags & MAP_ANONYMOUS);
    int file = is_private_file && protection & PROT_EXEC ? register_file(descriptor) : GENERATED_CODE;
    bool is_volatile = is_shared || flags & (MAP_STACK | MAP_GROWSDOWN) || (is_private_file && may_be_written(descriptor));
    Locked locked;
    if (flags & MAP_FIXED && is_proper(address, size))
        invalidate(address, end_of(address, size));
    // A loader reserves a library's addresses with its file, or with memory that has no access.
    bool is_reservation = protection == PROT_NONE && flags == (MAP_PRIVATE | MAP_ANONYMOUS);
    bool may_hold_code = is_private_file || protection & PROT_EXEC || is_reservation;
    if (!address && may_hold_code && !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT)))
        address = sharing::place_for(is_private_file ? descriptor : -1, size);
    long start = sys(SYS_mmap, address, size, readable(protection), flags, descriptor, offset);
    if (is_error(start))
        return start;
    Region region = {.start = u64(start),
                     .end = end_of(start, size),
                     .file = file,
                     .offset = offset,
                     .protection = protection & ACCESS,
                     .is_volatile = is_volatile};
    region.is_volatile |= has_writer(region);
    note_mapping(region);
    sharing::wake_part_in(region);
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
    if (is_denied(protection) || (exec_denial && protection & PROT_EXEC && !is_all_code(start, end)))
        return -EACCES;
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
    if (size > old_size && exceeds_limits(size - old_size, !with_lock([=] { return any_region(arguments[0]); })))
        return -ENOMEM;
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

long move_break(u64 wanted)
{
    u64 now = sys(SYS_brk, 0);
    return wanted > now && exceeds_limits(wanted - now, true) ? now : sys(SYS_brk, wanted);
}

long attach_memory(const Arguments &arguments)
{
    auto [id, wanted, flags] = std::array{arguments[0], arguments[1], arguments[2]};
    shmid_ds status;
    if (long error = sys(SYS_shmctl, id, IPC_STAT, &status))
        return error;
    int protection = PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) | (flags & SHM_EXEC ? PROT_EXEC : 0);
    if (is_denied(protection))
        return -EACCES;
    if (exceeds_limits(status.shm_segsz, false))
        return -ENOMEM;
    Locked locked;
    if (flags & SHM_REMAP)
        invalidate(round_down(wanted, PAGE), end_of(round_down(wanted, PAGE), status.shm_segsz));
    long start = sys(SYS_shmat, id, wanted, flags);
    if (!is_error(start))
        note_mapping(
            {.start = u64(start), .end = end_of(start, status.shm_segsz), .protection = protection, .is_volatile = true});
    return start;
}

long detach_memory(u64 address)
{
    Locked locked;
    if (long error = sys(SYS_shmdt, address))
        return error;
    // The pieces into which mprotect has cut the segment still know their offsets in it.
    u64 end = address;
    while (any_region(end) && any_region(end)->start - any_region(end)->offset == address)
        end = any_region(end)->end;
    invalidate(address, end);
    note_unmapping(address, end);
    return 0;
}
