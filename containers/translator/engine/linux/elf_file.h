// A program's ELF file, as the kernel's loader sees it.
#pragma once

#include <elf.h>

#include <span>

#include "engine/system.h"

class ElfFile {
public:
    // Returns false unless the file is an x86-64 program.
    bool read(int descriptor);
    bool is_32_bit() const;
    bool is_for_another_architecture() const;
    bool has_executable_stack() const;
    // Returns the first segment that is executable and not writable, or null.
    const Elf64_Phdr *code_segment() const;
    // Sets `bias` and the reserved range. Returns false if the addresses are taken.
    bool reserve_addresses();
    // Maps the segments, and sets the addresses below.
    void load();

    Elf64_Ehdr header = {};
    char interpreter[PATH_MAX];
    u64 bias, entry, header_address, reserved_start, reserved_size;

private:
    std::span<const Elf64_Phdr> segments() const { return {all_segments, header.e_phnum}; }
    void load_segment(const Elf64_Phdr &segment);

    int descriptor;
    Elf64_Phdr all_segments[128];
};
