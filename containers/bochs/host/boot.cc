// Put an uncompressed kernel straight into memory, by the PVH boot protocol: no BIOS, loader or unpacking to emulate.
#include "machine.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <span>
#include <string_view>

static const Bit64u MIB = 1 << 20, LOW_MEMORY_END = 0x9f000, DEVICES_START = 3072 * MIB, DEVICES_END = 4096 * MIB;

// guest/rom.S knows the first two.
static const Bit64u KERNEL_ENTRY = 0x5000, START_INFO = 0x6000, MODULES = 0x6100, MEMORY_MAP = 0x6200,
                    COMMAND_LINE = 0x7000, INITRAMFS = 128 * MIB;

struct StartInfo {
    Bit32u magic = 0x336ec578, version = 1, flags = 0, module_count = 1;
    Bit64u modules = MODULES, command_line = COMMAND_LINE, acpi_tables = 0, memory_map = MEMORY_MAP;
    Bit32u region_count, reserved = 0;
};

struct Module {
    Bit64u address, size, command_line = 0, reserved = 0;
};

struct Region {
    Bit64u address, size;
    Bit32u type = 1, reserved = 0;
};

static std::string command_line()
{
    return std::string(options.show_console ? "" : "quiet ") +
           // The early console needs no device, and writes while the process that it speaks of is still current.
           "earlyprintk=serial,ttyS0,keep printk.time=0 8250.nr_uarts=0 "
           // Hardware that the machine lacks.
           "acpi=off pci=off nolapic no_timer_check idle=halt "
           // clock.cc moves the time stamp counter in steps.
           "tsc=reliable tsc_early_khz=" + std::to_string(TICKS_PER_SECOND / 1000) + " "
           "nowatchdog rcupdate.rcu_cpu_stall_suppress=1 "
           // Work that only costs time in a guest which lives for one command.
           "mitigations=off nokaslr ibt=off no5lvl nopcid init_on_alloc=0 randomize_kstack_offset=off noreplace-smp "
           "cryptomgr.notests transparent_hugepage=never audit=0 lsm=capability swiotlb=noforce rodata=off "
           "psi=0 cgroup_disable=memory "
           // Under SMAP, Bochs walks the page tables for every byte that the kernel copies to or from a process.
           "clearcpuid=smap "
           "oops=panic panic=0";
}

static std::string_view map_file(const std::string &name)
{
    int file = open(tool_file(name).c_str(), O_RDONLY);
    off_t size = lseek(file, 0, SEEK_END);
    void *data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        fail("cannot read " + tool_file(name));
    close(file);
    return {(char *)data, size_t(size)};
}

static void write_entry_point(std::string_view notes)
{
    const unsigned XEN_PHYS32_ENTRY = 18;
    auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
    while (!notes.empty()) {
        auto *note = (const Elf64_Nhdr *)notes.data();
        size_t value = sizeof *note + padded(note->n_namesz);
        if (note->n_type == XEN_PHYS32_ENTRY)
            return write_physical(KERNEL_ENTRY, &notes[value], sizeof(Bit32u));
        notes.remove_prefix(value + padded(note->n_descsz));
    }
    fail("the guest's kernel has no PVH entry point");
}

static void load_segments(std::string_view kernel)
{
    auto *header = (const Elf64_Ehdr *)kernel.data();
    for (const Elf64_Phdr &segment : std::span((const Elf64_Phdr *)&kernel[header->e_phoff], header->e_phnum)) {
        std::string_view content = kernel.substr(segment.p_offset, segment.p_filesz);
        if (segment.p_type == PT_LOAD)
            write_physical(segment.p_paddr, content.data(), content.size());
        else if (segment.p_type == PT_NOTE)
            write_entry_point(content);
    }
}

static std::vector<Region> memory_map()
{
    Bit64u size = options.memory_mib * MIB;
    std::vector<Region> regions = {{0, LOW_MEMORY_END}, {MIB, std::min(size, DEVICES_START) - MIB}};
    if (size > DEVICES_START)
        regions.push_back({DEVICES_END, size - DEVICES_START});
    return regions;
}

unsigned physical_address_mib()
{
    Region last = memory_map().back();
    return (last.address + last.size) / MIB;
}

void load_kernel()
{
    std::string_view kernel = map_file("vmlinux"), initramfs = map_file("initramfs");
    load_segments(kernel);
    munmap((void *)kernel.data(), kernel.size());

    std::vector<Region> regions = memory_map();
    std::string line = command_line();
    StartInfo start = {.region_count = Bit32u(regions.size())};
    Module module = {INITRAMFS, initramfs.size()};
    write_physical(INITRAMFS, initramfs.data(), initramfs.size());
    write_physical(START_INFO, &start, sizeof start);
    write_physical(MODULES, &module, sizeof module);
    write_physical(MEMORY_MAP, regions.data(), regions.size() * sizeof(Region));
    write_physical(COMMAND_LINE, line.c_str(), line.size() + 1);
}
