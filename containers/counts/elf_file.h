// An ELF file, read as far as its headers. Any file may be given: a damaged one is just not valid.
#pragma once

#include <elf.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "elf_layout.h"

namespace counts {

class ElfFile {
 public:
  // The descriptor stays the caller's, and must outlive the result.
  static std::optional<ElfFile> read(int descriptor);

  // These are empty where the file has none.
  std::string build_id() const;
  std::string debug_link() const;

  bool has_section(std::string_view name) const;
  // Returns the position in the file of each function with one of these names, or 0 where it exports none.
  std::vector<uint64_t> exported(std::span<const char* const> names) const;

  // Returns an ELF file with the same headers, in which only the sections that give names have contents.
  std::string skeleton(bool with_debug_sections) const;

 private:
  std::string bytes_at(uint64_t offset, uint64_t size) const;
  template <typename Entry>
  std::vector<Entry> table_at(uint64_t offset, uint64_t count) const;
  std::string_view name_of(const Elf64_Shdr& section) const;
  std::string contents_of(std::string_view name) const;

  int descriptor_ = -1;
  uint64_t size_ = 0;
  ElfLayout layout_;
  Elf64_Ehdr header_ = {};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
  std::string section_names_;
};

}  // namespace counts
