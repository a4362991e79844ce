#include "engine/linux/elf_file.h"

#include "engine/linux/calls.h"
#include "engine/sharing.h"

bool ElfFile::read(int file)
{
    descriptor = file;
    interpreter[0] = 0;
    if (sys(SYS_pread64, file, &header, sizeof header, 0) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64 ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN) || !header.e_phnum ||
        header.e_phnum > std::size(all_segments))
        return false;
    long size = segments().size_bytes();
    if (sys(SYS_pread64, file, all_segments, size, header.e_phoff) != size)
        return false;
    for (const Elf64_Phdr &segment : segments()) {
        if (segment.p_type != PT_INTERP)
            continue;
        size = std::min(segment.p_filesz, sizeof interpreter - 1);
        interpreter[size] = 0;
        return sys(SYS_pread64, file, interpreter, size, segment.p_offset) == size;
    }
    return true;
}

bool ElfFile::is_32_bit() const
{
    return !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS32 &&
           (header.e_machine == EM_386 || header.e_machine == EM_X86_64);
}

bool ElfFile::is_for_another_architecture() const
{
    return !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine != EM_X86_64;
}

bool ElfFile::has_executable_stack() const
{
    return std::ranges::any_of(segments(), [](auto &one) { return one.p_type == PT_GNU_STACK && one.p_flags & PF_X; });
}

const Elf64_Phdr *ElfFile::code_segment() const
{
    for (const Elf64_Phdr &segment : segments())
        if (segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X))
            return &segment;
    return nullptr;
}

bool ElfFile::reserve_addresses()
{
    u64 low = ~0ul, high = 0, alignment = PAGE;
    for (const Elf64_Phdr &segment : segments()) {
        if (segment.p_type == PT_LOAD) {
            low = std::min(low, round_down(segment.p_vaddr, PAGE));
            high = std::max(high, segment.p_vaddr + segment.p_memsz);
            alignment = std::max(alignment, std::bit_floor(segment.p_align));
        }
    }
    bool is_fixed = header.e_type == ET_EXEC;
    reserved_size = round_up(high - low + (is_fixed ? 0 : alignment - PAGE), PAGE);
    u64 wanted = is_fixed ? low : sharing::place_for(descriptor, reserved_size);
    reserved_start = sys(SYS_mmap, wanted, reserved_size, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | (is_fixed ? MAP_FIXED_NOREPLACE : 0), -1, 0);
    bias = is_fixed ? 0 : round_up(reserved_start - low, alignment);
    return !is_error(reserved_start);
}

void ElfFile::load_segment(const Elf64_Phdr &segment)
{
    int protection = (segment.p_flags & PF_R ? PROT_READ : 0) | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment.p_flags & PF_X ? PROT_EXEC : 0);
    u64 start = round_down(bias + segment.p_vaddr, PAGE), data_end = bias + segment.p_vaddr + segment.p_filesz;
    u64 zeros = segment.p_filesz ? round_up(data_end, PAGE) : start, end = bias + segment.p_vaddr + segment.p_memsz;
    constexpr int FLAGS = MAP_PRIVATE | MAP_FIXED;
    bool has_failed = segment.p_filesz && is_error(map_memory(start, data_end - start, protection, FLAGS, descriptor,
                                                              round_down(segment.p_offset, PAGE)));
    if (!has_failed && end > data_end && zeros > data_end && protection & PROT_WRITE)
        has_failed = !guarded([=] { memset((void *)data_end, 0, zeros - data_end); });
    if (end > zeros)
        has_failed |= is_error(map_memory(zeros, end - zeros, protection, FLAGS | MAP_ANONYMOUS, -1, 0));
    if (has_failed)
        refuse("has a segment that the translator cannot map");
}

void ElfFile::load()
{
    if (!reserve_addresses())
        refuse("needs addresses that the translator uses itself");
    entry = bias + header.e_entry;
    header_address = 0;
    for (const Elf64_Phdr &segment : segments()) {
        if (segment.p_type != PT_LOAD)
            continue;
        load_segment(segment);
        if (header.e_phoff - segment.p_offset < segment.p_filesz)
            header_address = bias + segment.p_vaddr + header.e_phoff - segment.p_offset;
    }
}
