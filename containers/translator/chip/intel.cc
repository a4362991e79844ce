// Intel's chips have the leaves that Bochs gives them, so that a program takes the same paths on both emulators.
// cpuid.tsv holds those that programs read, and tests/emulator compares it with Bochs.
#include "chip/models.h"
#include "chip/tables.h"

// A row of cpuid.tsv holds for its subleaf and for all later ones, until another row follows.
static void read_leaves(const std::string &flag, Chip &chip)
{
    for (Row &row : read_table("cpuid.tsv", flag)) {
        auto field = [&](const char *name) { return from_hexadecimal(row[name]); };
        CpuidLeaf value = {field("eax"), field("ebx"), field("ecx"), field("edx")};
        for (u32 subleaf = field("subleaf"); subleaf < Chip::SUBLEAVES; subleaf++)
            chip.leaf(field("leaf"), subleaf) = value;
    }
}

bool describe_intel_chip(const std::string &flag, Chip &chip)
{
    std::vector<Row> chips = read_table("chips.tsv");
    auto chosen = std::ranges::find_if(chips, [&](Row &row) { return row["flag"] == flag; });
    if (chosen == chips.end())
        return false;
    // Chips that differ only in their model number share the leaves of the first of them.
    auto is_alike = [&](Row &row) {
        return std::ranges::all_of(std::array{"model", "added", "excluded"},
                                   [&](const char *column) { return row[column] == (*chosen)[column]; });
    };
    read_leaves((*std::ranges::find_if(chips, is_alike))["flag"], chip);
    chip.leaf(Cpuid::FEATURES)[Cpuid::A] = from_hexadecimal((*chosen)["signature"]);
    snprintf(chip.name, sizeof chip.name, "%s", (*chosen)["name"].c_str());
    return true;
}
