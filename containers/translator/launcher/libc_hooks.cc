// Finds the functions through which a process changes its environment.
#include <unistd.h>

#include "counts/elf_file.h"
#include "launcher/launcher.h"

void find_hooks(FileRecord &record, const std::string &path, const std::string &readable)
{
    constexpr const char *NAMES[] = {"setenv", "unsetenv"};
    int descriptor = counts::is_c_library(path) ? open(readable.c_str(), O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    if (auto file = counts::ElfFile::read(descriptor)) {
        std::vector<uint64_t> offsets = file->exported(NAMES);
        record.setenv = offsets[0];
        record.unsetenv = offsets[1];
    }
    close(descriptor);
}
