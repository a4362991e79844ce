// The limits on a process's address space and data, as `ulimit -v` and `ulimit -d` set them.
//
// The engine's own vast reservations must not count. So the kernel is given each limit plus a bias that puts it out
// of reach, and the engine applies it. The kernel still checks who may change a limit, and hands it on to children.
#include <sys/resource.h>

#include "engine/linux/calls.h"

namespace {

constexpr u64 BIAS = 1ul << 60;

u64 biased(u64 limit) { return limit < BIAS ? limit + BIAS : limit; }
u64 unbiased(u64 limit) { return limit - BIAS < BIAS ? limit - BIAS : limit; }

u64 limit_on(int resource)
{
    rlimit limit;
    sys(SYS_getrlimit, resource, &limit);
    return unbiased(limit.rlim_cur);
}

// Returns zeros if no descriptor is free.
Footprint measure()
{
    char line[128];
    long file = sys(SYS_open, "/proc/thread-self/statm", O_RDONLY | O_CLOEXEC);
    if (is_error(file))
        return {};
    std::string_view rest(line, std::max(0l, sys(SYS_read, file, line, sizeof line)));
    sys(SYS_close, file);
    enum { ALL = 0, DATA = 5, FIELDS };
    long pages[FIELDS];
    for (long &field : pages) {
        field = take_number(rest);
        take_prefix(rest, " ");
    }
    return {pages[ALL] * long(PAGE), pages[DATA] * long(PAGE)};
}

}  // namespace

void start_limits() { engine_footprint = measure(); }

long change_limit(int pid, int resource, const rlimit *wanted, rlimit *old)
{
    if (resource != RLIMIT_AS && resource != RLIMIT_DATA)
        return pass_on(SYS_prlimit64, {u64(pid), u64(resource), (u64)wanted, (u64)old});
    rlimit after, before;
    if (wanted && !guarded([&] { after = {biased(wanted->rlim_cur), biased(wanted->rlim_max)}; }))
        return -EFAULT;
    if (long error = sys(SYS_prlimit64, pid, resource, wanted ? &after : nullptr, &before))
        return error;
    return !old || guarded([&] { *old = {unbiased(before.rlim_cur), unbiased(before.rlim_max)}; }) ? 0 : -EFAULT;
}

bool exceeds_limits(u64 size, bool is_data)
{
    const u64 most = limit_on(RLIMIT_AS), most_data = is_data ? limit_on(RLIMIT_DATA) : RLIM_INFINITY;
    if (most >= BIAS && most_data >= BIAS)
        return false;
    const Footprint now = measure();
    return std::max(0l, now.all - engine_footprint.all) + size > most ||
           std::max(0l, now.data - engine_footprint.data) + size > most_data;
}
