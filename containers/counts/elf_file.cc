#include "elf_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace counts {
namespace {

bool starts_with(std::string_view text, std::string_view start) { return text.substr(0, start.size()) == start; }

bool gives_names(const Elf64_Shdr& section, std::string_view name) {
  switch (section.sh_type) {
    case SHT_SYMTAB:
    case SHT_SYMTAB_SHNDX:
    case SHT_DYNSYM:
    case SHT_STRTAB:
    case SHT_NOTE:
      return true;
    default:
      return starts_with(name, ".eh_frame") || starts_with(name, ".gnu_debug") || name == ".go.buildinfo" ||
             name.find(".gopclntab") != name.npos;
  }
}

template <typename Entry>
void append_table(std::string& file, const ElfLayout& layout, const std::vector<Entry>& table) {
  for (const Entry& entry : table) file += layout.pack(entry);
}

void pad_to_word(std::string& file) { file.resize((file.size() + 7) / 8 * 8); }

}  // namespace

std::optional<ElfFile> ElfFile::read(int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) return std::nullopt;
  ElfFile file;
  file.descriptor_ = descriptor;
  file.size_ = status.st_size;
  const std::string start = file.bytes_at(0, EI_NIDENT);
  if (!starts_with(start, ELFMAG)) return std::nullopt;
  if (start[EI_CLASS] != ELFCLASS32 && start[EI_CLASS] != ELFCLASS64) return std::nullopt;
  file.layout_ = {start[EI_CLASS] == ELFCLASS32, start[EI_DATA] == ELFDATA2MSB};
  const auto headers = file.table_at<Elf64_Ehdr>(0, 1);
  if (headers.empty()) return std::nullopt;
  const Elf64_Ehdr& header = file.header_ = headers[0];
  file.segments_ = file.table_at<Elf64_Phdr>(header.e_phoff, header.e_phnum);
  file.sections_ = file.table_at<Elf64_Shdr>(header.e_shoff, header.e_shnum);
  if (header.e_shstrndx < file.sections_.size()) {
    const Elf64_Shdr& names = file.sections_[header.e_shstrndx];
    file.section_names_ = file.bytes_at(names.sh_offset, names.sh_size);
  }
  return file;
}

std::string ElfFile::build_id() const {
  const std::string note = contents_of(".note.gnu.build-id");
  const size_t id_start = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU;
  return note.size() > id_start ? note.substr(id_start) : "";
}

std::string ElfFile::debug_link() const { return contents_of(".gnu_debuglink").c_str(); }

bool ElfFile::has_section(std::string_view name) const {
  return std::ranges::any_of(sections_, [&](const Elf64_Shdr& section) { return name_of(section) == name; });
}

std::vector<uint64_t> ElfFile::exported(std::span<const char* const> names) const {
  std::vector<uint64_t> offsets(names.size());
  const auto table = std::ranges::find(sections_, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  if (table == sections_.end() || table->sh_link >= sections_.size()) return offsets;
  const std::string texts = bytes_at(sections_[table->sh_link].sh_offset, sections_[table->sh_link].sh_size);
  // The lowest bit of a 32-bit Arm function's address only says that it is Thumb code.
  const uint64_t address_bits = header_.e_machine == EM_ARM ? ~1ull : ~0ull;
  for (const Elf64_Sym& symbol : table_at<Elf64_Sym>(table->sh_offset, table->sh_size / layout_.size_of<Elf64_Sym>())) {
    if (symbol.st_name >= texts.size() || !symbol.st_shndx || symbol.st_shndx >= sections_.size()) continue;
    const auto name = std::ranges::find(names, std::string_view(texts.c_str() + symbol.st_name));
    const Elf64_Shdr& section = sections_[symbol.st_shndx];
    const uint64_t address = symbol.st_value & address_bits;
    if (name != names.end()) offsets[name - names.begin()] = address - section.sh_addr + section.sh_offset;
  }
  return offsets;
}

std::string ElfFile::skeleton(bool with_debug_sections) const {
  std::string file(layout_.size_of<Elf64_Ehdr>(), '\0');
  append_table(file, layout_, segments_);
  // Only its code and data can tell a file that has no build id from another build.
  const bool keeps_loaded = build_id().empty();
  // `go test` deletes its programs, so only this copy can be searched for kernels that never ran.
  const bool keeps_code = has_section(".go.buildinfo");
  std::vector<Elf64_Shdr> sections = sections_;
  for (Elf64_Shdr& section : sections) {
    if (section.sh_type == SHT_NULL || section.sh_type == SHT_NOBITS) continue;
    const std::string_view name = name_of(section);
    const bool is_wanted = gives_names(section, name) || (with_debug_sections && starts_with(name, ".debug_")) ||
                           (keeps_loaded && (section.sh_flags & SHF_ALLOC)) ||
                           (keeps_code && (section.sh_flags & SHF_EXECINSTR));
    // The copy is never larger than the original, even if damaged headers name the same bytes many times.
    const bool is_kept = is_wanted && file.size() < size_;
    const std::string contents = is_kept ? bytes_at(section.sh_offset, section.sh_size) : "";
    if (contents.empty()) {
      section.sh_type = SHT_NOBITS;
      continue;
    }
    pad_to_word(file);
    section.sh_offset = file.size();
    file += contents;
  }
  pad_to_word(file);
  Elf64_Ehdr header = header_;
  header.e_phoff = layout_.size_of<Elf64_Ehdr>();
  header.e_phnum = segments_.size();
  header.e_shoff = sections.empty() ? 0 : file.size();
  header.e_shnum = sections.size();
  append_table(file, layout_, sections);
  return file.replace(0, header.e_phoff, layout_.pack(header));
}

// Returns nothing unless all of the bytes lie in the file.
std::string ElfFile::bytes_at(uint64_t offset, uint64_t size) const {
  if (offset > size_ || size > size_ - offset) return "";
  std::string bytes(size, '\0');
  for (uint64_t done = 0; done < size;) {
    const ssize_t got = pread(descriptor_, bytes.data() + done, size - done, offset + done);
    if (got <= 0) return "";
    done += got;
  }
  return bytes;
}

template <typename Entry>
std::vector<Entry> ElfFile::table_at(uint64_t offset, uint64_t count) const {
  const size_t size = layout_.size_of<Entry>();
  const std::string bytes = bytes_at(offset, count * size);
  std::vector<Entry> table;
  for (size_t at = 0; at < bytes.size(); at += size) table.push_back(layout_.unpack<Entry>(&bytes[at]));
  return table;
}

std::string_view ElfFile::name_of(const Elf64_Shdr& section) const {
  return section.sh_name < section_names_.size() ? section_names_.c_str() + section.sh_name : "";
}

std::string ElfFile::contents_of(std::string_view name) const {
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type != SHT_NOBITS && name_of(section) == name) return bytes_at(section.sh_offset, section.sh_size);
  }
  return "";
}

}  // namespace counts
