#include "engine/xsave.h"

#include "vector/vector.h"

namespace {

constexpr u32 LAYOUT_LEAF = 13;
constexpr u64 IS_COMPACTED = 1ul << 63, USES_MXCSR = state_bit(SSE_STATE) | state_bit(YMM_UPPER_HALVES);
constexpr int LOW_REGISTERS = 16, XMM = 16, YMM = 32, ZMM = 64, TILES = 8;

struct TileShapes {
    u8 palette, start_row, reserved[14];
    u16 bytes_per_row[16];
    u8 rows[16];
};

void save_tile_shapes(const AMX &amx, u8 *place)
{
    TileShapes shapes = {.palette = u8(amx.palette_id), .start_row = u8(amx.start_row)};
    for (int i = 0; i < TILES; i++) {
        shapes.bytes_per_row[i] = amx.tilecfg[i].bytes_per_row;
        shapes.rows[i] = amx.tilecfg[i].rows;
    }
    memcpy(place, &shapes, sizeof shapes);
}

// Calls `visit(state, offset in the component, size)` for each piece of a component that is plain registers.
void each_piece(Thread *t, int component, auto visit)
{
    auto parts_of_low_registers = [&](int from, int size) {
        for (int i = 0; i < LOW_REGISTERS; i++)
            visit((u8 *)&t->cpu.vmm[i] + from, size * i, size);
    };
    switch (component) {
    case SSE_STATE: return parts_of_low_registers(0, XMM);
    case YMM_UPPER_HALVES: return parts_of_low_registers(XMM, XMM);
    case ZMM_UPPER_HALVES: return parts_of_low_registers(YMM, YMM);
    case MASK_REGISTERS: return visit((u8 *)t->cpu.opmask, 0, sizeof t->cpu.opmask);
    case HIGH_ZMM: return visit((u8 *)&t->cpu.vmm[LOW_REGISTERS], 0, LOW_REGISTERS * ZMM);
    case PROTECTION_KEYS: return visit((u8 *)&t->protection_keys, 0, sizeof t->protection_keys);
    case TILE_DATA: return visit((u8 *)t->amx.tile, 0, sizeof t->amx.tile);
    }
}

// Calls `visit(component, offset)` for each of `wanted` but x87, in an area that holds those of `layout`.
void each_component(u64 wanted, u64 layout, bool compact, auto visit)
{
    constexpr u32 NEEDS_ALIGNMENT = 2;
    if (wanted & state_bit(SSE_STATE))
        visit(SSE_STATE, offsetof(XsaveArea, xmm));
    u64 next = sizeof(XsaveArea);
    for (int component = YMM_UPPER_HALVES; component <= TILE_DATA; component++) {
        if (!(layout & state_bit(component)))
            continue;
        auto [size, standard_offset, flags, unused] = chip->cpuid(LAYOUT_LEAF, component);
        u64 offset = !compact ? standard_offset : flags & NEEDS_ALIGNMENT ? round_up(next, XSAVE_ALIGNMENT) : next;
        if (wanted & state_bit(component))
            visit(component, offset);
        next = offset + size;
    }
}

void copy_x87(XsaveArea &to, const XsaveArea &from)
{
    memcpy(to.x87_control, from.x87_control, sizeof to.x87_control);
    memcpy(to.x87_registers, from.x87_registers, sizeof to.x87_registers);
}

// The x87 state is always in the host's registers.
void restore_x87(const XsaveArea &area)
{
    constexpr u16 INITIAL_CONTROL_WORD = 0x37f;
    XsaveArea host = {.mxcsr = INITIAL_MXCSR};
    *(u16 *)host.x87_control = INITIAL_CONTROL_WORD;
    if (area.present & state_bit(X87_STATE))
        copy_x87(host, area);
    asm volatile("fxrstor64 %0"
                 :
                 : "m"(host)
                 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                   "xmm12", "xmm13", "xmm14", "xmm15");
}

bool host_holds_keys(u64 components) { return components & state_bit(PROTECTION_KEYS) && chip->host_has[BX_ISA_PKU]; }

void load_keys(Thread *t, u64 components)
{
    if (host_holds_keys(components))
        asm volatile("wrpkru" : : "a"(t->protection_keys), "c"(0), "d"(0) : "memory");
}

}  // namespace

// STTILECFG calls this.
void BX_CPU_C::xsave_tilecfg_state(bxInstruction_c *i, bx_address at)
{
    save_tile_shapes(*bx_cpu.amx, (u8 *)get_laddr64(i->seg(), at));
}

u64 state_size(u64 components)
{
    u64 size = sizeof(XsaveArea);
    each_component(components & ~state_bit(SSE_STATE), components, false, [&](int component, u64 offset) {
        size = std::max(size, offset + chip->cpuid(LAYOUT_LEAF, component)[0]);
    });
    return size;
}

// A chip may call any state in use, so only the tiles, which are large, are told apart.
u64 states_in_use(const Thread *t)
{
    constexpr u64 TILE_STATES = state_bit(TILE_SHAPES) | state_bit(TILE_DATA);
    return chip->xcr0 & ~(t->amx.palette_id ? t->amx.xfd : TILE_STATES);
}

void save_state(Thread *t, u8 *bytes, u64 components, bool compact)
{
    XsaveArea &area = *(XsaveArea *)bytes;
    vector::settle(t);
    if (components & state_bit(X87_STATE)) {
        XsaveArea host;
        _fxsave64(&host);
        copy_x87(area, host);
    }
    if (components & USES_MXCSR) {
        area.mxcsr = t->cpu.mxcsr.mxcsr;
        area.mxcsr_mask = MXCSR_MASK_OF_CHIP;
    }
    if (host_holds_keys(components))
        asm volatile("rdpkru" : "=a"(t->protection_keys) : "c"(0) : "rdx");
    u64 saved = components & states_in_use(t);
    each_component(saved, components, compact, [&](int component, u64 offset) {
        if (component == TILE_SHAPES)
            save_tile_shapes(t->amx, bytes + offset);
        each_piece(t, component, [&](u8 *state, int at, int size) { memcpy(bytes + offset + at, state, size); });
    });
    area.present = saved | (compact ? 0 : area.present & ~components);
    if (compact)
        area.compacted_layout = components | IS_COMPACTED;
}

void restore_state(Thread *t, const u8 *bytes, u64 components)
{
    const XsaveArea &area = *(const XsaveArea *)bytes;
    bool compact = area.compacted_layout & IS_COMPACTED;
    u64 loaded = components & area.present, cleared = components & ~area.present;
    vector::settle(t);
    if (components & state_bit(X87_STATE))
        restore_x87(area);
    if (components & (compact ? state_bit(SSE_STATE) : USES_MXCSR))
        t->cpu.mxcsr.mxcsr =
            compact && cleared & state_bit(SSE_STATE) ? INITIAL_MXCSR : area.mxcsr & MXCSR_MASK_OF_CHIP;
    if (cleared & state_bit(TILE_SHAPES) && t->amx.palette_id)
        t->amx.clear();
    for (int component = SSE_STATE; component <= (t->amx.palette_id ? TILE_DATA : PROTECTION_KEYS); component++)
        if (cleared & state_bit(component))
            each_piece(t, component, [](u8 *state, int, int size) { memset(state, 0, size); });
    each_component(loaded, compact ? area.compacted_layout : components, compact, [&](int component, u64 offset) {
        if (component == TILE_SHAPES)
            BX_CPU_C::configure_tiles(nullptr, *(const BxPackedAvxRegister *)(bytes + offset));
        each_piece(t, component, [&](u8 *state, int at, int size) { memcpy(state, bytes + offset + at, size); });
    });
    load_keys(t, components);
}

void reset_protection_keys(Thread *t)
{
    constexpr u32 ONLY_THE_FIRST_KEY = 0x55555554;
    t->protection_keys = ONLY_THE_FIRST_KEY;
    load_keys(t, chip->xcr0);
}
