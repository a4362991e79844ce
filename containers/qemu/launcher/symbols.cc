#include "symbols.h"

#include <elf.h>

#include <fstream>
#include <vector>

namespace {

// Far more than any table of a C library, so that a damaged header cannot ask for all the memory.
constexpr uint64_t kLargestTable = 1 << 24;

template <typename Entry>
std::vector<Entry> table_at(std::ifstream& file, uint64_t offset, uint64_t size) {
  std::vector<Entry> table(size <= kLargestTable ? size / sizeof(Entry) : 0);
  file.seekg(offset).read(reinterpret_cast<char*>(table.data()), table.size() * sizeof(Entry));
  return file ? table : std::vector<Entry>();
}

}  // namespace

uint64_t offset_of_export(const std::string& path, const std::string& name) {
  std::ifstream file(path, std::ios::binary);
  const auto header = table_at<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return 0;
  const auto sections = table_at<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNSYM || section.sh_link >= sections.size()) continue;
    auto names = table_at<char>(file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    names.push_back('\0');
    for (const Elf64_Sym& symbol : table_at<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
      if (symbol.st_name >= names.size() || symbol.st_shndx >= sections.size()) continue;
      const Elf64_Shdr& home = sections[symbol.st_shndx];
      if (name == &names[symbol.st_name]) return symbol.st_value - home.sh_addr + home.sh_offset;
    }
  }
  return 0;
}
