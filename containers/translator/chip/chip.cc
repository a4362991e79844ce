// Describes the chosen chip and the host, in the launcher.
#include <fnmatch.h>
#include <unistd.h>

#include <map>

#include "chip/describe.h"
#include "chip/features.h"
#include "chip/models.h"
#include "chip/tables.h"

namespace {

using namespace Cpuid;

// Each of Bochs's features, with the flag of features.tsv that gives it.
constexpr std::pair<u32, const char *> BOCHS_FEATURES[] = {
    {BX_ISA_386, "fpu"}, {BX_ISA_X87, "fpu"}, {BX_ISA_486, "fpu"}, {BX_ISA_PENTIUM, "tsc"}, {BX_ISA_P6, "cmov"},
    {BX_ISA_CLFLUSH, "clflush"}, {BX_ISA_MMX, "mmx"}, {BX_ISA_SSE, "sse"}, {BX_ISA_SSE2, "sse2"},
    {BX_ISA_SSE3, "pni"}, {BX_ISA_SSSE3, "ssse3"}, {BX_ISA_SSE4_1, "sse4_1"}, {BX_ISA_SSE4_2, "sse4_2"},
    {BX_ISA_SSE4A, "sse4a"}, {BX_ISA_AES_PCLMULQDQ, "aes"}, {BX_ISA_CMPXCHG16B, "cx16"}, {BX_ISA_MOVBE, "movbe"},
    {BX_ISA_POPCNT, "popcnt"}, {BX_ISA_XSAVE, "xsave"}, {BX_ISA_XSAVEOPT, "xsaveopt"}, {BX_ISA_XSAVEC, "xsavec"},
    {BX_ISA_RDRAND, "rdrand"}, {BX_ISA_RDSEED, "rdseed"}, {BX_ISA_RDPID, "rdpid"}, {BX_ISA_RDTSCP, "rdtscp"},
    {BX_ISA_FSGSBASE, "fsgsbase"}, {BX_ISA_LM_LAHF_SAHF, "lahf_lm"}, {BX_ISA_LONG_MODE, "lm"},
    {BX_ISA_LZCNT, "abm"}, {BX_ISA_BMI1, "bmi1"}, {BX_ISA_BMI2, "bmi2"}, {BX_ISA_ADX, "adx"},
    {BX_ISA_CLFLUSHOPT, "clflushopt"}, {BX_ISA_CLWB, "clwb"}, {BX_ISA_PKU, "pku"}, {BX_ISA_WAITPKG, "waitpkg"},
    {BX_ISA_MOVDIRI, "movdiri"}, {BX_ISA_MOVDIR64B, "movdir64b"}, {BX_ISA_SERIALIZE, "serialize"},
    {BX_ISA_CLZERO, "clzero"},
    {BX_ISA_CMPCCXADD, "cmpccxadd"}, {BX_ISA_SHA, "sha_ni"}, {BX_ISA_SHA512, "sha512"}, {BX_ISA_SM3, "sm3"},
    {BX_ISA_SM4, "sm4"}, {BX_ISA_GFNI, "gfni"}, {BX_ISA_VAES_VPCLMULQDQ, "vaes"}, {BX_ISA_AVX, "avx"},
    {BX_ISA_AVX2, "avx2"}, {BX_ISA_AVX_FMA, "fma"}, {BX_ISA_AVX_F16C, "f16c"}, {BX_ISA_AVX_VNNI, "avx_vnni"},
    {BX_ISA_AVX_IFMA, "avx_ifma"}, {BX_ISA_AVX_VNNI_INT8, "avx_vnni_int8"},
    {BX_ISA_AVX_VNNI_INT16, "avx_vnni_int16"}, {BX_ISA_AVX_NE_CONVERT, "avx_ne_convert"},
    {BX_ISA_AVX512, "avx512f"}, {BX_ISA_AVX512_DQ, "avx512dq"}, {BX_ISA_AVX512_CD, "avx512cd"},
    {BX_ISA_AVX512_BW, "avx512bw"}, {BX_ISA_AVX512_IFMA52, "avx512ifma"}, {BX_ISA_AVX512_VBMI, "avx512vbmi"},
    {BX_ISA_AVX512_VBMI2, "avx512_vbmi2"}, {BX_ISA_AVX512_VNNI, "avx512_vnni"},
    {BX_ISA_AVX512_BITALG, "avx512_bitalg"}, {BX_ISA_AVX512_VPOPCNTDQ, "avx512_vpopcntdq"},
    {BX_ISA_AVX512_VP2INTERSECT, "avx512_vp2intersect"}, {BX_ISA_AVX512_BF16, "avx512_bf16"},
    {BX_ISA_AVX512_FP16, "avx512_fp16"}, {BX_ISA_AMX, "amx_tile"}, {BX_ISA_AMX_INT8, "amx_int8"},
    {BX_ISA_AMX_BF16, "amx_bf16"}, {BX_ISA_AMX_FP16, "amx_fp16"}, {BX_ISA_AMX_COMPLEX, "amx_complex"},
};

// Opcodes whose feature in Bochs is not quite the one that they need. The first pattern that matches gives the flag.
constexpr std::pair<const char *, const char *> MISFILED_OPCODES[] = {
    {"BX_IA_@(EVEX|V256)_VAES*", "vaes"},
    {"BX_IA_?(V128_V)AES@(ENC|DEC|IMC|KEYGENASSIST)?(LAST)_*", "aes"},
    {"BX_IA_@(EVEX|V256)_VPCLMULQDQ_*", "vpclmulqdq"},
    {"BX_IA_?(V128_V)PCLMULQDQ_*", "pclmulqdq"},
    {"BX_IA_POPCNT_*", "popcnt"},
    {"BX_IA_EVEX_VPCMP?(U)[BW]_*", "avx512bw"},
    {"BX_IA_EVEX_VPBROADCASTM*", "avx512cd"},
};

const std::map<std::string, std::string> SET_BY_SYSTEM_MODIFIER = {
    {"os-no-avx", "AVX"}, {"os-no-avx512", "AVX512F"}, {"os-no-amx", "AMX_TILE"}};

// Returns false unless the modifier is no-SET, with a set of features.tsv in lower case.
bool hide_set(std::string modifier, Chip &chip)
{
    constexpr std::string_view PREFIX = "NO-";
    std::ranges::transform(modifier, modifier.begin(), toupper);
    if (!modifier.starts_with(PREFIX))
        return false;
    std::set<std::string> lost = flags_lost_with(modifier.substr(PREFIX.size()));
    for (const std::string &flag : lost)
        feature_named(flag).set_announced(chip, false);
    return !lost.empty();
}

std::set<std::string> announced_flags(const Chip &chip)
{
    std::set<std::string> flags;
    for (const Feature &feature : all_features())
        if (feature.is_announced_by(chip))
            flags.insert(feature.flag);
    return flags;
}

void correct_misfiled_opcodes(Chip &chip, const std::set<std::string> &usable)
{
    for (u32 opcode = 0; opcode < BX_IA_LAST; opcode++) {
        const char *name = get_bx_opcode_name(opcode);
        auto matches = [&](const auto &row) { return fnmatch(row.first, name, FNM_EXTMATCH) == 0; };
        if (auto found = std::ranges::find_if(MISFILED_OPCODES, matches); found != std::end(MISFILED_OPCODES))
            chip.presence[opcode] = usable.contains(found->second) ? Chip::Presence::PRESENT : Chip::Presence::ABSENT;
    }
}

void describe_host(Chip &chip)
{
    // CPUID is slow in a virtual machine, so each leaf is asked only once.
    std::map<std::pair<u32, u32>, CpuidLeaf> asked;
    for (auto [number, flag] : BOCHS_FEATURES) {
        // A host's keys are illegal until its kernel has turned them on.
        const Feature &feature = feature_named(number == BX_ISA_PKU ? "ospke" : flag);
        auto [known, is_new] = asked.try_emplace({feature.leaf, feature.subleaf});
        CpuidLeaf &host = known->second;
        if (is_new)
            asm("cpuid"
                : "=a"(host[A]), "=b"(host[B]), "=c"(host[C]), "=d"(host[D])
                : "a"(feature.leaf), "c"(feature.subleaf));
        chip.host_has[number] = host[feature.reg] >> feature.bit & 1;
    }
}

}  // namespace

std::vector<ChipName> chip_names()
{
    std::vector<ChipName> names;
    for (Row &row : read_table("models.tsv"))
        names.push_back({row["flag"], row["name"]});
    return names;
}

std::set<std::string> flags_turned_off_by_system(const std::string &flag)
{
    std::set<std::string> flags;
    for (const std::string &modifier : split(flag, '+'))
        if (SET_BY_SYSTEM_MODIFIER.contains(modifier))
            flags.merge(flags_lost_with(SET_BY_SYSTEM_MODIFIER.at(modifier)));
    return flags;
}

bool hide_from_host(const std::string &flag, Chip &chip)
{
    bool is_known = false;
    for (auto [number, known] : BOCHS_FEATURES) {
        if (flag == known) {
            chip.host_has[number] = false;
            is_known = true;
        }
    }
    return is_known;
}

bool describe_chip(const std::string &flag, Chip &chip)
{
    const std::vector<std::string> words = split(flag, '+');
    if (!describe_model(words[0], chip))
        return false;
    for (size_t index = 1; index < words.size(); index++)
        if (!SET_BY_SYSTEM_MODIFIER.contains(words[index]) && !hide_set(words[index], chip))
            return false;
    set_topology(chip, sysconf(_SC_NPROCESSORS_CONF));

    const std::set<std::string> announced = announced_flags(chip), turned_off = flags_turned_off_by_system(flag);
    std::set<std::string> usable = announced;
    std::erase_if(usable, [&](const std::string &name) { return turned_off.contains(name); });
    set_saved_states(chip, announced, usable);
    for (auto [number, name] : BOCHS_FEATURES)
        chip.has[number] = usable.contains(name);
    if (words.size() > 1)
        correct_misfiled_opcodes(chip, usable);
    describe_host(chip);
    return true;
}
