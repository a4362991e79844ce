#include "engine/regions.h"

// This is more than Linux's own limit on mappings.
constexpr u64 MAX_REGIONS = 1 << 20;

// They are sorted, and do not overlap.
static Region *regions, *regions_end;

void start_regions() { regions = regions_end = (Region *)reserve(MAX_REGIONS * sizeof(Region)); }

std::span<Region> all_regions() { return {regions, regions_end}; }

static Region *first_ending_after(u64 address)
{
    return std::partition_point(regions, regions_end, [=](const Region &one) { return one.end <= address; });
}

const Region *any_region(u64 address)
{
    Region *found = first_ending_after(address);
    return found < regions_end && found->start <= address ? found : nullptr;
}

const Region *code_region(u64 address)
{
    const Region *found = any_region(address);
    return found && found->protection & PROT_EXEC ? found : nullptr;
}

static void insert(Region *place, Region region)
{
    if (regions_end == regions + MAX_REGIONS)
        refuse("has more mappings than the translator has room for");
    std::copy_backward(place, regions_end, regions_end + 1);
    regions_end++;
    *place = region;
}

// Makes `address` a boundary, and returns the first region from there on.
static Region *split_at(u64 address)
{
    Region *found = first_ending_after(address);
    if (found == regions_end || found->start >= address)
        return found;
    Region upper = *found;
    upper.offset += address - upper.start;
    upper.start = found->end = address;
    insert(found + 1, upper);
    return found + 1;
}

static bool is_worth_listing(const Region &region)
{
    return region.protection & PROT_EXEC || region.is_volatile || region.file != GENERATED_CODE;
}

void note_unmapping(u64 start, u64 end)
{
    Region *first = split_at(start), *last = split_at(end);
    if (first != last)
        regions_end = std::copy(last, regions_end, first);
}

void note_mapping(const Region &region)
{
    note_unmapping(region.start, region.end);
    if (is_worth_listing(region))
        insert(first_ending_after(region.start), region);
}

void note_protection(u64 start, u64 end, int protection)
{
    while (start < end) {
        const Region *next = first_ending_after(start);
        Region piece = {.start = start, .end = next < regions_end ? std::min(next->start, end) : end};
        if (next < regions_end && next->start <= start) {
            piece = *split_at(start);
            piece.end = std::min(piece.end, end);
        }
        piece.protection = protection;
        note_mapping(piece);
        start = piece.end;
    }
}
