// Follows the calls of the C library's allocator.
#include "engine/checks/parts.h"

namespace checks {
namespace {

// The allocator calls its own functions within this distance of its caller's frame. A signal's handler runs further off.
constexpr u64 MOST_NESTED_STACK = 1024;

}  // namespace

Heap *heap()
{
    static Heap *table;
    if (!table) {
        table = (Heap *)reserve(sizeof(Heap));
        sys(SYS_madvise, table, sizeof(Heap), MADV_NOHUGEPAGE);
    }
    return table;
}

void emit_watch_on_allocator(u64 pc, const Region &region)
{
    const auto &offsets = watch_of(region).allocators;
    auto found = std::ranges::find(offsets, region.offset_of(pc));
    if (!offsets[HEAP_MALLOC] || found == std::end(offsets))
        return;
    emit_exit(hot, new_exit(Exit::ENTER_ALLOCATOR, pc));
    remember(Allocator(found - offsets));
}

// Each RET of the C library asks whether it ends the allocator's call. RAX and RCX are spilled, and RAX must stay.
void emit_allocator_return()
{
    hot.reload(rcx, AT(checks.allocator_return));
    encode(vector::LOAD_ADDRESS, rcx, Place::sum(rsp, rcx));
    u8 *leaving = cold.at;
    emit_exit(cold, new_exit(Exit::LEAVE_ALLOCATOR, 0));
    vector::jump_if(vector::IF_ZERO, rcx, leaving);
    cold.jump(hot.at);
}

void enter_allocator(Thread *t, Exit *exit)
{
    CheckState &state = t->checks;
    u64 after_return = t->reg(rsp) + sizeof(u64);
    if (-state.allocator_return - after_return < MOST_NESTED_STACK)
        return;
    HeapCall call = {*(Allocator *)(exit + 1), {t->reg(rdi), t->reg(rsi), t->reg(rdx)}};
    Locked locked;
    if (heap_enter(heap(), &call)) {
        state.heap_call = call;
        state.allocator_return = -after_return;
    }
}

void leave_allocator(Thread *t)
{
    const HeapCall &call = t->checks.heap_call;
    u64 result = t->spilled_rax;
    t->checks.allocator_return = 0;
    if (call.function == HEAP_POSIX_MEMALIGN)
        result = int(result) ? 0 : *(u64 *)call.arguments[0];
    Locked locked;
    if (!heap_leave(heap(), &call, result))
        refuse("has more heap blocks than the bounds check has room for");
}

}  // namespace checks
