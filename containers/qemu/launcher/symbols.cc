#include "symbols.h"

#include <fcntl.h>
#include <unistd.h>

#include "borrowed/counts/elf_file.h"

uint64_t offset_of_export(const std::string& path, const std::string& name) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const auto file = counts::ElfFile::read(descriptor);
  const char* const names[] = {name.c_str()};
  const uint64_t offset = file ? file->exported(names)[0] : 0;
  close(descriptor);
  return offset;
}
