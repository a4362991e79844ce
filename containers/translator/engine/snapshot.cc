// The builder of a snapshot. It runs none of the program, so it holds nothing that belongs to one process.
#include <sys/stat.h>

#include "engine/checks/checks.h"
#include "engine/linux/elf_file.h"
#include "engine/linux/signals.h"
#include "engine/lookup.h"
#include "engine/pages.h"
#include "engine/record.h"
#include "engine/sharing.h"

namespace sharing {
namespace {

Snapshot *snapshot;
u64 file_size = round_up(sizeof(Snapshot), PAGE);

// The launcher then publishes nothing.
[[noreturn]] void stop()
{
    ring_launcher();
    sys(SYS_exit_group, 0);
    __builtin_unreachable();
}

bool is_unchanged(int file, int descriptor)
{
    struct stat status;
    return sys(SYS_fstat, descriptor, &status) == 0 && identity_of(status) == ledger->files[file].identity;
}

bool map_part(Part &part, int file, int descriptor)
{
    ElfFile elf;
    const Elf64_Phdr *segment = is_unchanged(file, descriptor) && elf.read(descriptor) ? elf.code_segment() : nullptr;
    if (!segment || !elf.reserve_addresses())
        return false;
    u64 start = elf.bias + segment->p_vaddr;
    part = {.code = {.start = round_down(start, PAGE),
                     .end = round_up(start + segment->p_filesz, PAGE),
                     .file = file,
                     .offset = round_down(segment->p_offset, PAGE),
                     .protection = PROT_READ | PROT_EXEC},
            .home = elf.reserved_start,
            .size = elf.reserved_size};
    const Region &code = part.code;
    return !is_error(sys(SYS_mmap, code.start, code.end - code.start, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor,
                         code.offset));
}

// Some translations depend on more than the bytes of their own file.
bool may_share(std::span<const Instruction> block, const Region &region)
{
    if (block.empty() || std::ranges::any_of(block, vector::needs_own_table))
        return false;
    const Instruction &last = block.back();
    return last.flow != Flow::call || !checks::depends_on_binding(last, region);
}

void translate_wish(const Wish &wish, const Region &region)
{
    u64 pc = region.start + wish.offset - region.offset;
    if (has_translation(pc) || !may_share(decode_block(pc), region))
        return;
    if (wish.way == Way::direct)
        translate_after_last_jump(pc);
    else if (wish.way == Way::checked_return)
        checks::link_checked_return(pc);
    else
        link_indirect(pc, wish.way == Way::lookup ? pc : ~pc);
}

// Only one part is known at a time, so that none can refer to another.
void translate_part(Part &part, std::span<const Wish> wishes)
{
    note_mapping(part.code);
    part.first_block = all_blocks().data() + all_blocks().size();
    for (const Wish &wish : wishes)
        if (wish.file == part.code.file)
            translate_wish(wish, part.code);
    part.blocks_end = all_blocks().data() + all_blocks().size();
    finish_part();
    note_unmapping(part.code.start, part.code.end);
    for (Block &block : std::span(part.first_block, part.blocks_end)) {
        block.part = snapshot->part_count;
        block.next_in_bucket = std::exchange(snapshot->buckets[bucket_of(block.pc)], &block);
    }
}

void add_part(int file, std::span<const Wish> wishes)
{
    long descriptor = sys(SYS_open, ledger->paths[file], O_RDONLY | O_NONBLOCK);
    if (is_error(descriptor))
        return;
    if (Part &part = snapshot->parts[snapshot->part_count]; map_part(part, file, descriptor)) {
        translate_part(part, wishes);
        if (!is_unchanged(file, descriptor))
            stop();
        snapshot->part_count++;
    }
    sys(SYS_close, descriptor);
}

void write_at(int descriptor, const void *start, u64 size, u64 offset)
{
    if (sys(SYS_pwrite64, descriptor, start, size, offset) != long(size))
        stop();
}

void save(int descriptor, std::span<u8> memory, bool is_mapped)
{
    u64 offset = round_up(file_size, is_mapped ? PAGE : sizeof(u64));
    u64 size = is_mapped ? round_up(memory.size(), PAGE) : memory.size();
    snapshot->stretches[snapshot->stretch_count++] = {memory.data(), size, offset, is_mapped};
    write_at(descriptor, memory.data(), size, offset);
    file_size = offset + size;
}

}  // namespace

void build_snapshot(int descriptor)
{
    // Its id may soon be another process's. With no signals, a limit on the size of files only makes a write fail.
    ledger->images[image].is_replaced = true;
    set_host_mask(ALL_SIGNALS);
    start_regions();
    start_pages();
    u8 *cache = start_cache(nullptr);
    start_building();
    place_below((u64)cache);
    snapshot = (Snapshot *)reserve(sizeof(Snapshot));

    static bool is_tried[MAX_FILES];
    const Sharing &wanted = ledger->sharing;
    std::span<const Wish> wishes(wanted.wishes, std::min(wanted.wish_count.load(), MAX_SHARED_BLOCKS));
    for (const Wish &wish : wishes) {
        bool is_new = u32(wish.file) < MAX_FILES && !std::exchange(is_tried[wish.file], true);
        if (is_new && snapshot->part_count < MOST_PARTS)
            add_part(wish.file, wishes);
    }

    snapshot->layout = own_layout();
    snapshot->cache = cache;
    snapshot->image = image;
    snapshot->counter_count = next_counter();
    snapshot->lowest_home = place_for(-1, PAGE);
    for (std::span<u8> memory : cache_memory())
        save(descriptor, memory, true);
    for (std::span<u8> memory : cache_variables())
        save(descriptor, memory, false);
    for (std::span<u8> memory : {vector::constant_pool(), checks::exemption_table()})
        save(descriptor, memory, false);
    write_at(descriptor, snapshot, sizeof *snapshot, 0);
    sys(SYS_fcntl, descriptor, F_ADD_SEALS, SNAPSHOT_SEALS);
    stop();
}

}  // namespace sharing
