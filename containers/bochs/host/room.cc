// Tell a command that failed for lack of room from one that failed by itself.
#include <cerrno>
#include <cstring>

#include "launch.h"

// Only the first shortage is remembered, since later ones may follow from it.
static std::string shortage;

static std::string full_disk(const std::string &path)
{
    return "the disk that holds " + path + " was full; free some of it, or write to /dev/shm and raise guest_memory";
}

void note_full_disk(const std::string &path)
{
    if (shortage.empty())
        shortage = full_disk(path);
}

void note_full_shared_memory()
{
    if (shortage.empty())
        shortage = "/dev/shm was full, at half of the guest's " + std::to_string(options.memory_mib) +
                   " MiB; raise guest_memory";
}

// A command that passes has coped, and may well have filled the disk on purpose.
void blame_lack_of_room(int status)
{
    if (status != 0 && !shortage.empty())
        fail("the command exited with " + std::to_string(status) + " after " + shortage);
}

void fail_to_write(const std::string &path)
{
    fail(errno == ENOSPC || errno == EDQUOT ? full_disk(path) : "cannot write " + path + ": " + strerror(errno));
}
