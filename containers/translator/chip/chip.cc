// Describes the chosen chip and the host, in the launcher. Both are read from CPUID by one table.
#include "chip/describe.h"

#include <fstream>
#include <sstream>

#include "launcher/launcher.h"

enum { A, B, C, D };
constexpr u32 EXTENDED = 0x80000001;

#define F(name, leaf, subleaf, reg, bit) {BX_ISA_##name, leaf, subleaf, reg, bit}
static const struct {
    u32 feature, leaf, subleaf, reg, bit;
} BITS[] = {
    F(386, 1, 0, D, 0), F(X87, 1, 0, D, 0), F(486, 1, 0, D, 0), F(PENTIUM, 1, 0, D, 4), F(P6, 1, 0, D, 15),
    F(CLFLUSH, 1, 0, D, 19), F(MMX, 1, 0, D, 23), F(SSE, 1, 0, D, 25), F(SSE2, 1, 0, D, 26), F(SSE3, 1, 0, C, 0),
    F(AES_PCLMULQDQ, 1, 0, C, 25), F(SSSE3, 1, 0, C, 9), F(AVX_FMA, 1, 0, C, 12), F(CMPXCHG16B, 1, 0, C, 13),
    F(SSE4_1, 1, 0, C, 19), F(SSE4_2, 1, 0, C, 20), F(MOVBE, 1, 0, C, 22), F(POPCNT, 1, 0, C, 23),
    F(XSAVE, 1, 0, C, 26), F(AVX, 1, 0, C, 28), F(AVX_F16C, 1, 0, C, 29), F(RDRAND, 1, 0, C, 30),
    F(FSGSBASE, 7, 0, B, 0), F(BMI1, 7, 0, B, 3), F(AVX2, 7, 0, B, 5), F(BMI2, 7, 0, B, 8), F(AVX512, 7, 0, B, 16),
    F(AVX512_DQ, 7, 0, B, 17), F(RDSEED, 7, 0, B, 18), F(ADX, 7, 0, B, 19), F(AVX512_IFMA52, 7, 0, B, 21),
    F(CLFLUSHOPT, 7, 0, B, 23), F(CLWB, 7, 0, B, 24), F(AVX512_CD, 7, 0, B, 28), F(SHA, 7, 0, B, 29),
    F(AVX512_BW, 7, 0, B, 30), F(AVX512_VBMI, 7, 0, C, 1), F(PKU, 7, 0, C, 4), F(WAITPKG, 7, 0, C, 5),
    F(AVX512_VBMI2, 7, 0, C, 6), F(GFNI, 7, 0, C, 8), F(VAES_VPCLMULQDQ, 7, 0, C, 9), F(AVX512_VNNI, 7, 0, C, 11),
    F(AVX512_BITALG, 7, 0, C, 12), F(AVX512_VPOPCNTDQ, 7, 0, C, 14), F(RDPID, 7, 0, C, 22), F(MOVDIRI, 7, 0, C, 27),
    F(MOVDIR64B, 7, 0, C, 28), F(AVX512_VP2INTERSECT, 7, 0, D, 8), F(SERIALIZE, 7, 0, D, 14), F(AMX_BF16, 7, 0, D, 22),
    F(AVX512_FP16, 7, 0, D, 23), F(AMX, 7, 0, D, 24), F(AMX_INT8, 7, 0, D, 25), F(SHA512, 7, 1, A, 0),
    F(SM3, 7, 1, A, 1), F(SM4, 7, 1, A, 2), F(AVX_VNNI, 7, 1, A, 4), F(AVX512_BF16, 7, 1, A, 5),
    F(CMPCCXADD, 7, 1, A, 7), F(AMX_FP16, 7, 1, A, 21), F(AVX_IFMA, 7, 1, A, 23), F(AVX_VNNI_INT8, 7, 1, D, 4),
    F(AVX_NE_CONVERT, 7, 1, D, 5), F(AMX_COMPLEX, 7, 1, D, 8), F(AVX_VNNI_INT16, 7, 1, D, 10),
    F(XSAVEOPT, 13, 1, A, 0), F(XSAVEC, 13, 1, A, 1), F(LM_LAHF_SAHF, EXTENDED, 0, C, 0), F(LZCNT, EXTENDED, 0, C, 5),
    F(RDTSCP, EXTENDED, 0, D, 27), F(LONG_MODE, EXTENDED, 0, D, 29),
};

static std::vector<std::vector<std::string>> read_table(const std::string &name)
{
    std::ifstream table(tool_file(name));
    std::vector<std::vector<std::string>> rows;
    std::string line;
    if (!std::getline(table, line))
        fail("cannot read " + tool_file(name));
    while (std::getline(table, line)) {
        std::istringstream row(line);
        rows.emplace_back();
        for (std::string field; std::getline(row, field, '\t');)
            rows.back().push_back(field);
    }
    return rows;
}

std::vector<ChipName> chip_names()
{
    std::vector<ChipName> names;
    for (const auto &row : read_table("chips.tsv"))
        names.push_back({row[0], row[4]});
    return names;
}

// A row holds for its subleaf and for all later ones, until another row follows.
static void read_leaves(const std::string &flag, Chip &chip)
{
    for (const auto &row : read_table("cpuid.tsv")) {
        if (row[0] != flag)
            continue;
        auto number = [&](int column) { return u32(std::stoul(row[column], nullptr, 16)); };
        for (u32 subleaf = number(2); subleaf < Chip::SUBLEAVES; subleaf++)
            chip.leaves[number(1) >> 31][number(1) & 0xff][subleaf] = {number(3), number(4), number(5), number(6)};
    }
}

bool describe_chip(const std::string &flag, Chip &chip)
{
    for (const ChipName &known : chip_names())
        if (known.flag == flag)
            snprintf(chip.name, sizeof chip.name, "%s", known.name.c_str());
    if (!chip.name[0])
        return false;
    read_leaves(flag, chip);
    // CPUID is slow in a virtual machine, so each leaf is asked once: the table is in order.
    u32 host[4] = {}, asked = -1;
    for (auto [feature, leaf, subleaf, reg, bit] : BITS) {
        if (std::exchange(asked, leaf * 2 + subleaf) != leaf * 2 + subleaf)
            asm("cpuid" : "=a"(host[A]), "=b"(host[B]), "=c"(host[C]), "=d"(host[D]) : "a"(leaf), "c"(subleaf));
        chip.host_has[feature] = host[reg] >> bit & 1;
        chip.has[feature] = chip.cpuid(leaf, subleaf)[reg] >> bit & 1;
    }
    chip.xcr0 = chip.has[BX_ISA_XSAVE] ? chip.cpuid(13, 0)[A] : 3;
    return true;
}

std::string cpuinfo_of(const std::string &flag, const Chip &)
{
    std::vector<std::vector<std::string>> own = read_table("cpuinfo.tsv");
    std::erase_if(own, [&](const auto &row) { return row[0] != flag; });
    std::ifstream host("/proc/cpuinfo");
    std::string text;
    for (std::string line; std::getline(host, line);) {
        for (const auto &row : own)
            if (line.starts_with(row[1] + "\t"))
                line = line.substr(0, line.find(':')) + ": " + row[2];
        text += line + "\n";
    }
    return text;
}
