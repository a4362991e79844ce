// Finds the functions through which a process changes its environment.
#include <elf.h>

#include <filesystem>
#include <fstream>

#include "launcher/launcher.h"

// Returns fewer than `count` items if the file is too short or the count is absurd.
template <class Item> static std::vector<Item> read_items(std::ifstream &file, u64 offset, u64 count)
{
    constexpr u64 MOST = 1 << 20;
    std::vector<Item> items(std::min(count, MOST));
    file.seekg(offset).read((char *)items.data(), items.size() * sizeof(Item));
    items.resize(file.gcount() / sizeof(Item));
    return items;
}

void find_hooks(FileRecord &record, const std::string &path, const std::string &readable)
{
    std::string name = std::filesystem::path(path).filename();
    if (!name.starts_with("libc.") && !name.starts_with("libc-") && !name.starts_with("ld-musl-"))
        return;
    std::ifstream file(readable, std::ios::binary);
    std::vector<Elf64_Ehdr> header = read_items<Elf64_Ehdr>(file, 0, 1);
    if (header.empty())
        return;
    std::vector<Elf64_Shdr> sections = read_items<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
    auto table = std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
    if (table == sections.end() || table->sh_link >= sections.size())
        return;
    std::vector<char> names =
        read_items<char>(file, sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
    names.push_back(0);
    for (const Elf64_Sym &symbol : read_items<Elf64_Sym>(file, table->sh_offset, table->sh_size / sizeof(Elf64_Sym))) {
        if (symbol.st_name >= names.size() || !symbol.st_shndx || symbol.st_shndx >= sections.size())
            continue;
        u64 offset = symbol.st_value - sections[symbol.st_shndx].sh_addr + sections[symbol.st_shndx].sh_offset;
        if (!strcmp(&names[symbol.st_name], "setenv"))
            record.setenv = offset;
        if (!strcmp(&names[symbol.st_name], "unsetenv"))
            record.unsetenv = offset;
    }
}
