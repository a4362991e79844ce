// Finds a writer that opened a file before any process mapped its code. The engine notices later ones itself.
#include <sys/stat.h>

#include <filesystem>

#include "launcher/launcher.h"

// The permissions of a link in /proc/PID/fd are those with which its file was opened.
static bool writes_to(const char *link, const FileRecord::Identity &file)
{
    struct stat status;
    if (lstat(link, &status) < 0 || !(status.st_mode & S_IWUSR) || stat(link, &status) < 0)
        return false;
    return status.st_dev == file.device && status.st_ino == file.inode;
}

bool is_open_for_writing(const FileRecord &file)
{
    if (!ledger->was_opened_to_write[file.identity.inode % INODE_BUCKETS])
        return false;
    for (u32 index = 0; index < ledger->image_count; index++) {
        const ImageRecord &image = ledger->images[index];
        if (image.state != Slot::live || image.is_replaced)
            continue;
        std::error_code error;
        std::filesystem::directory_iterator link("/proc/" + std::to_string(image.pid) + "/fd", error), end;
        for (; link != end; link.increment(error))
            if (writes_to(link->path().c_str(), file.identity))
                return true;
    }
    return false;
}
