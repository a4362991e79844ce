// XCR0, and the leaf of CPUID that gives the layout of an XSAVE area.
#include "chip/models.h"

namespace {

using namespace Cpuid;

constexpr u64 X87_AND_SSE_STATE = 0x3;
constexpr u32 LEGACY_AREA_AND_HEADER = 576, ALIGNMENT = 64, IS_ALIGNED = 2, CAN_BE_DISABLED = 4;

struct Component {
    u32 number;
    const char *flag;  // The feature that first needs it.
    u32 size;
    u32 intels_offset, flags;
};

constexpr Component COMPONENTS[] = {
    {2, "avx", 256, 576},        {5, "avx512f", 64, 1088}, {6, "avx512f", 512, 1152},
    {7, "avx512f", 1024, 1664},  {9, "pku", 8, 2688},      {17, "amx_tile", 64, 2752, IS_ALIGNED},
    {18, "amx_tile", 8192, 2816, IS_ALIGNED | CAN_BE_DISABLED},
};

struct Area {
    u32 states = X87_AND_SSE_STATE, standard_size = LEGACY_AREA_AND_HEADER, compact_size = LEGACY_AREA_AND_HEADER;
};

u32 offset_of(const Component &one, const Chip &chip)
{
    // Intel leaves room after the first component for MPX, which AMD never had.
    constexpr u32 ROOM_FOR_MPX = 256;
    return chip.is_amd && one.number > COMPONENTS[0].number ? one.intels_offset - ROOM_FOR_MPX : one.intels_offset;
}

Area area_for(const Chip &chip, const std::set<std::string> &flags)
{
    Area area;
    for (const Component &one : COMPONENTS) {
        if (!flags.contains(one.flag))
            continue;
        area.states |= 1 << one.number;
        area.standard_size = offset_of(one, chip) + one.size;
        area.compact_size = round_up(area.compact_size, one.flags & IS_ALIGNED ? ALIGNMENT : 1) + one.size;
    }
    return area;
}

}  // namespace

void set_saved_states(Chip &chip, const std::set<std::string> &announced, const std::set<std::string> &usable)
{
    const Area supported = area_for(chip, announced), enabled = area_for(chip, usable);
    chip.xcr0 = enabled.states;
    if (!announced.contains("xsave"))
        return;
    chip.leaf(XSAVE_LAYOUT) = {supported.states, enabled.standard_size, supported.standard_size, 0};
    if (announced.contains("xsavec"))
        chip.leaf(XSAVE_LAYOUT, 1)[B] = enabled.compact_size;
    for (const Component &one : COMPONENTS)
        if (announced.contains(one.flag))
            chip.leaf(XSAVE_LAYOUT, one.number) = {one.size, offset_of(one, chip), one.flags, 0};
}
