#include "engine/cache.h"

#include "engine/dispatch.h"
#include "engine/lookup.h"
#include "engine/pages.h"
#include "engine/record.h"
#include "engine/sharing.h"

constexpr u64 HOT_SIZE = 640 << 20, COLD_SIZE = 256 << 20, LITERAL_SIZE = 32 << 20, ARENA_SIZE = 2ul << 30;
// One block needs less than this in each part.
constexpr u64 MARGIN = 1 << 20;
constexpr u64 CODE_SIZE = HOT_SIZE + COLD_SIZE + LITERAL_SIZE;

bool has_threads, is_building;
u32 host_fault_exit;

static Emitter literals;
static u8 *cache, *arena, *arena_end;
static Block *blocks, *blocks_end;
// The blocks before this one came from a snapshot.
static Block *first_own_block;
// Only the builder of a snapshot lists the exits that it has yet to link.
static Exit **unlinked, **unlinked_end;
static Instruction decoded[LONGEST_BLOCK];
// The end of the newest direct jump, and its exit if it has not been linked.
static u8 *last_jump;
static Exit *last_jumps_exit;
static void (*const engine_entry)() = to_engine;

// A hash table of the newest translation of each address, live or dead. It is at most half full, and a search that
// fails seldom has to read a block.
struct Bucket {
    u32 low_pc, number;  // The block's number counts from 1.
};
static Bucket *buckets;
static u64 bucket_count = 2048;

void *allocate(u64 size) { return std::exchange(arena_end, arena_end + round_up(size, alignof(Exit))); }

u32 number_of(const void *allocation) { return (const u8 *)allocation - arena; }
void *allocation_of(u32 number) { return arena + number; }

Exit *new_exit(Exit::Kind kind, u64 pc, int run_length)
{
    auto *exit = (Exit *)allocate(sizeof(Exit) + run_length * sizeof(bxInstruction_c));
    *exit = {.kind = kind, .block = blocks_end, .pc = pc};
    return exit;
}

void emit_exit(Emitter &to, Exit *exit)
{
    to.store_dword(AT(exit), number_of(exit));
    to.jump_through(&engine_entry);
    exit->host = to.at;
}

Exit *exit_of(Thread *t) { return (Exit *)allocation_of(t->exit); }
bool is_in_cache(u64 address) { return address - (u64)cache < HOT_SIZE; }

static u8 *link_stub(u64 pc, u8 *jump_end)
{
    u8 *stub = cold.at;
    Exit *exit = new_exit(Exit::LINK, pc);
    emit_exit(cold, exit);
    exit->host = jump_end;
    if (is_building)
        *unlinked_end++ = exit;
    return stub;
}

// Addresses that are close share a cache line of the table.
static Bucket &bucket_of(u64 pc)
{
    constexpr u64 GOLDEN_RATIO = 0x9e37'79b9'7f4a'7c15, PER_LINE = 8, SPAN = 64;
    u64 line = pc / SPAN * GOLDEN_RATIO >> 32;
    for (u64 index = line * PER_LINE + pc % SPAN / (SPAN / PER_LINE);; index++) {
        Bucket &bucket = buckets[index & (bucket_count - 1)];
        if (!bucket.number || (bucket.low_pc == u32(pc) && blocks[bucket.number - 1].pc == pc))
            return bucket;
    }
}

static Block *newest_at(u64 pc)
{
    u32 number = bucket_of(pc).number;
    return number ? &blocks[number - 1] : nullptr;
}

Block *find(u64 pc)
{
    Block *block = newest_at(pc);
    return block && !block->is_dead ? block : sharing::find(pc);
}

bool has_translation(u64 pc) { return find(pc); }

bool has_run(u64 pc)
{
    const Block *block = find(pc);
    if (!block || block >= first_own_block)
        return block;
    for (const Thread *t = threads; t; t = t->next)
        if (t->counters[block->counter])
            return true;
    return false;
}

static void add_to_bucket(Block *block) { bucket_of(block->pc) = {u32(block->pc), u32(block - blocks + 1)}; }

static void grow_buckets()
{
    bucket_count *= 2;
    populate(buckets, bucket_count * sizeof(Bucket));
    std::fill_n(buckets, bucket_count, Bucket{});
    for (Block *block = first_own_block; block < blocks_end; block++)
        add_to_bucket(block);
}

void emit_target(u64 pc)
{
    Block *known = find(pc);
    last_jumps_exit = known ? nullptr : (Exit *)arena_end;
    hot.relative(known ? known->body : link_stub(pc, hot.at + sizeof(u32)));
    last_jump = hot.at;
}

// The stack gets the original return address, in one store: two would not be forwarded to the load of RET.
void emit_push(u64 return_address)
{
    if (return_address < FIRST_LONG_ADDRESS)
        return hot.push_constant(return_address);
    hot.push_from(literals.at);
    literals.qword(return_address);
}

static bool decode_in(const Region &region, Instruction &one, u64 pc)
{
    if (!decode(one, pc, region.end - pc) && !(code_region(region.end) && decode(one, pc, LONGEST_INSTRUCTION)))
        return false;
    classify(one, region.file == VDSO_CODE);
    return true;
}

bool decode_at(Instruction &one, u64 pc)
{
    const Region *region = code_region(pc);
    return region && decode_in(*region, one, pc);
}

static bool can_run(const Instruction &one)
{
    return one.how != Instruction::ILLEGAL && one.how != Instruction::UNSUPPORTED;
}

// The first instruction is already decoded. All of a block's instructions start in one page.
static int decode_rest(const Region &region, Instruction *all)
{
    if (!can_run(all[0]))
        return 0;
    u64 page_end = round_down((u64)all[0].start, PAGE) + PAGE;
    int count = 1;
    for (; count < LONGEST_BLOCK && all[count - 1].flow == Flow::next; count++) {
        u64 next = (u64)all[count - 1].end;
        if (next >= page_end || !decode_in(region, all[count], next) || !can_run(all[count]))
            break;
    }
    return count;
}

// x86 runs the new code even if a store changes the very next instruction, so the source is compared after each store.
static int count_to_first_store(const Instruction *all, int count)
{
    const Instruction *store = std::find_if(all, all + count, [](auto &one) { return one.may_store(); });
    return std::min<int>(count, store - all + 1);
}

// Memory that grows at its end, and is asked of the kernel in steps that cost less than a fault for each page.
struct Growth {
    u8 *populated = nullptr;
    // A process that shares most of its blocks needs only a few pages.
    u64 step = 2 * PAGE;

    void reach(void *end)
    {
        constexpr u64 LONGEST_STEP = 64 << 10;
        if ((u8 *)end + PAGE < populated)
            return;
        populate(end, step);
        populated = (u8 *)round_down((u64)end, PAGE) + step;
        step = std::min(step + PAGE, LONGEST_STEP);
    }
};

void make_room()
{
    static Growth hot_growth, cold_growth, arena_growth, block_growth;
    if (hot.at > cache + HOT_SIZE - MARGIN || cold.at > cache + HOT_SIZE + COLD_SIZE - MARGIN ||
        literals.at > cache + HOT_SIZE + COLD_SIZE + LITERAL_SIZE - MARGIN || arena_end > arena + ARENA_SIZE - MARGIN)
        refuse("runs more code than the translator has room for");
    hot_growth.reach(hot.at);
    cold_growth.reach(cold.at);
    arena_growth.reach(arena_end);
    block_growth.reach(blocks_end);
    if (u64(blocks_end - first_own_block) > bucket_count / 2)
        grow_buckets();
}

Block *translate(u64 pc, Way way)
{
    Instruction *all = decoded;
    const Region *region = code_region(pc);
    if (!region)
        return nullptr;
    make_room();
    // The guard comes first, so that no write slips in after the bytes have been read.
    Page &page = watch_page(pc, *region);
    if (!decode_in(*region, all[0], pc))
        return nullptr;
    int count = decode_rest(*region, all);
    auto end = [&] { return (u64)all[std::max(count, 1) - 1].end; };
    bool may_change = region->is_volatile || region->protection & PROT_WRITE;
    bool must_compare = may_change && !(page.is_guarded && end() <= page.start + PAGE);
    if (must_compare)
        count = count_to_first_store(all, count);
    mark_dead_flags(all, count);

    hot.keep_in_line(0, sizeof(u64));
    Block *block = blocks_end, *earlier = newest_at(pc);
    *block = {.pc = pc,
              .body = hot.at,
              .spots = (Spot *)allocate(count * sizeof(Spot)),
              .next_in_page = std::exchange(page.first_block, block),
              .oldest = earlier ? earlier->oldest : block,
              .counter = log_block(region->file, region->offset_of(pc), way, all, count),
              .size = u16(end() - pc),
              .count = u16(count)};
    add_to_bucket(block);
    write_block(*block, all, *region, must_compare);
    blocks_end++;
    return block;
}

Block *block_at(u64 pc)
{
    Block *known = find(pc);
    return known ? known : translate(pc);
}

Block *block_holding(u64 host_address)
{
    return std::partition_point(blocks, blocks_end, [=](Block &block) { return (u64)block.body <= host_address; }) - 1;
}

// If the jump or branch is the last thing in the cache and nobody else can be on it, its target can follow it
// directly. So the path that runs first is laid out straight. Returns whether the cache now ends with the way there.
static bool fall_through(const Exit *exit)
{
    bool is_jump = exit->host == hot.at && hot.ends_with_jump();
    bool is_branch = exit->host + Emitter::JUMP_SIZE == hot.at && hot.at == last_jump && hot.ends_with_branch_and_jump();
    Instruction first;
    if (has_threads || !(is_jump || is_branch) || find(exit->pc) || !decode_at(first, exit->pc))
        return false;
    if (is_jump) {
        hot.at -= Emitter::JUMP_SIZE;
        return true;
    }
    if (last_jumps_exit)
        last_jumps_exit->host = exit->host;
    hot.fold_jump_into_branch();
    return true;
}

u8 *link(Exit *exit)
{
    if (fall_through(exit))
        return translate(exit->pc)->body;
    Block *block = block_at(exit->pc);
    if (!block)
        return nullptr;
    *(volatile int *)(exit->host - sizeof(int)) = block->body - exit->host;
    return block->body;
}

// Later translations lead back to the oldest, and that leads on, so no way grows longer with each rewrite.
void kill(Block *block)
{
    if (block->is_dead)
        return;
    make_room();
    block->is_dead = true;
    u8 *gate = block->oldest->body;
    Emitter::overwrite_with_jump(gate, link_stub(block->pc, gate + Emitter::JUMP_SIZE));
    if (block != block->oldest)
        Emitter::overwrite_with_jump(block->body, gate);
}

// The cache is mapped just before the program, so that most libraries lie within reach of a 32-bit displacement.
u8 *start_cache(u8 *wanted)
{
    long start = sys(SYS_mmap, wanted, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (is_error(start))
        give_up(Text() << "this host does not let the translator map memory for code (errno " << -start << ")");
    sys(SYS_madvise, start, CODE_SIZE, MADV_DONTDUMP);
    hot.at = cache = (u8 *)start;
    cold.at = cache + HOT_SIZE;
    literals.at = cold.at + COLD_SIZE;
    arena = arena_end = reserve(ARENA_SIZE);
    blocks = blocks_end = first_own_block = (Block *)reserve((MAX_BLOCKS + PAGE) * sizeof(Block));
    buckets = (Bucket *)reserve(2ul * MAX_BLOCKS * sizeof(Bucket));
    populate(buckets, bucket_count * sizeof(Bucket));
    host_fault_exit = number_of(new_exit(Exit::HOST_FAULT, 0));
    start_lookups();
    return cache;
}

u8 *cache_start() { return cache; }
bool is_in_code_memory(const u8 *address) { return u64(address - cache) < CODE_SIZE; }
std::span<Block> all_blocks() { return {blocks, blocks_end}; }

void start_building()
{
    constexpr int MOST_JUMPS = 2;
    is_building = true;
    unlinked = unlinked_end = (Exit **)reserve(MOST_JUMPS * MAX_SHARED_BLOCKS * sizeof(Exit *));
}

std::span<const Instruction> decode_block(u64 pc)
{
    return {decoded, u64(decode_at(decoded[0], pc) ? decode_rest(*code_region(pc), decoded) : 0)};
}

void translate_after_last_jump(u64 pc)
{
    // A block ends with at most two jumps.
    for (Exit *&exit : std::span(std::max(unlinked, unlinked_end - 2), unlinked_end)) {
        if (exit && exit->pc == pc && exit->block == blocks_end - 1) {
            link(std::exchange(exit, nullptr));
            return;
        }
    }
    translate(pc);
}

void finish_part()
{
    for (Exit *exit : std::span(unlinked, unlinked_end))
        if (exit && find(exit->pc))
            link(exit);
    unlinked_end = unlinked;
    first_own_block = blocks_end;
    std::fill_n(buckets, bucket_count, Bucket{});
    // No later block may take the place of the last jump, as in `fall_through`.
    hot.room_for_jump();
}

std::array<std::span<u8>, 5> cache_memory()
{
    u8 *cold_start = cache + HOT_SIZE, *literal_start = cold_start + COLD_SIZE;
    return {{{cache, hot.at}, {cold_start, cold.at}, {literal_start, literals.at}, {arena, arena_end},
             {(u8 *)blocks, (u8 *)blocks_end}}};
}

std::array<std::span<u8>, 6> cache_variables()
{
    return {bytes_of(hot),       bytes_of(cold),       bytes_of(literals),
            bytes_of(arena_end), bytes_of(blocks_end), bytes_of(first_own_block)};
}
