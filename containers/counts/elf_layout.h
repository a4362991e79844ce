// Converts the headers of any ELF file, 32-bit or big-endian, to and from this machine's 64-bit structures.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string>

namespace counts {

// Each `pair_up` shows `visit` the same field of a 64-bit structure and of a file's own.
template <typename Wide>
struct ElfEntry;

#define COUNTS_FIELD(name) visit(wide.name, own.name)

template <>
struct ElfEntry<Elf64_Ehdr> {
  using Narrow = Elf32_Ehdr;
  static void pair_up(Elf64_Ehdr& wide, auto& own, auto visit) {
    for (int i = 0; i < EI_NIDENT; i++) COUNTS_FIELD(e_ident[i]);
    COUNTS_FIELD(e_type), COUNTS_FIELD(e_machine), COUNTS_FIELD(e_version), COUNTS_FIELD(e_entry);
    COUNTS_FIELD(e_phoff), COUNTS_FIELD(e_shoff), COUNTS_FIELD(e_flags), COUNTS_FIELD(e_ehsize);
    COUNTS_FIELD(e_phentsize), COUNTS_FIELD(e_phnum), COUNTS_FIELD(e_shentsize), COUNTS_FIELD(e_shnum);
    COUNTS_FIELD(e_shstrndx);
  }
};

template <>
struct ElfEntry<Elf64_Phdr> {
  using Narrow = Elf32_Phdr;
  static void pair_up(Elf64_Phdr& wide, auto& own, auto visit) {
    COUNTS_FIELD(p_type), COUNTS_FIELD(p_flags), COUNTS_FIELD(p_offset), COUNTS_FIELD(p_vaddr);
    COUNTS_FIELD(p_paddr), COUNTS_FIELD(p_filesz), COUNTS_FIELD(p_memsz), COUNTS_FIELD(p_align);
  }
};

template <>
struct ElfEntry<Elf64_Shdr> {
  using Narrow = Elf32_Shdr;
  static void pair_up(Elf64_Shdr& wide, auto& own, auto visit) {
    COUNTS_FIELD(sh_name), COUNTS_FIELD(sh_type), COUNTS_FIELD(sh_flags), COUNTS_FIELD(sh_addr);
    COUNTS_FIELD(sh_offset), COUNTS_FIELD(sh_size), COUNTS_FIELD(sh_link), COUNTS_FIELD(sh_info);
    COUNTS_FIELD(sh_addralign), COUNTS_FIELD(sh_entsize);
  }
};

template <>
struct ElfEntry<Elf64_Sym> {
  using Narrow = Elf32_Sym;
  static void pair_up(Elf64_Sym& wide, auto& own, auto visit) {
    COUNTS_FIELD(st_name), COUNTS_FIELD(st_info), COUNTS_FIELD(st_other), COUNTS_FIELD(st_shndx);
    COUNTS_FIELD(st_value), COUNTS_FIELD(st_size);
  }
};

#undef COUNTS_FIELD

struct ElfLayout {
  bool is_32_bit = false;
  bool is_big_endian = false;

  template <typename Wide>
  size_t size_of() const {
    return is_32_bit ? sizeof(typename ElfEntry<Wide>::Narrow) : sizeof(Wide);
  }

  template <typename Wide>
  Wide unpack(const char* bytes) const {
    return is_32_bit ? unpack_as<Wide, typename ElfEntry<Wide>::Narrow>(bytes) : unpack_as<Wide, Wide>(bytes);
  }

  template <typename Wide>
  std::string pack(Wide wide) const {
    return is_32_bit ? pack_as<typename ElfEntry<Wide>::Narrow>(wide) : pack_as<Wide>(wide);
  }

 private:
  template <typename Field>
  Field reordered(Field field) const {
    char* bytes = reinterpret_cast<char*>(&field);
    if (is_big_endian) std::reverse(bytes, bytes + sizeof field);
    return field;
  }

  template <typename Wide, typename Own>
  Wide unpack_as(const char* bytes) const {
    Wide wide;
    Own own;
    memcpy(&own, bytes, sizeof own);
    ElfEntry<Wide>::pair_up(wide, own, [&](auto& to, auto from) { to = reordered(from); });
    return wide;
  }

  template <typename Own, typename Wide>
  std::string pack_as(Wide wide) const {
    Own own;
    ElfEntry<Wide>::pair_up(wide, own, [&]<typename Field>(auto from, Field& to) { to = reordered<Field>(from); });
    return std::string(reinterpret_cast<const char*>(&own), sizeof own);
  }
};

}  // namespace counts
