// /proc/cpuinfo as the chosen chip would show it. Some libraries read their features from there.
#include <fstream>
#include <map>

#include "chip/describe.h"
#include "chip/features.h"

using namespace Cpuid;

static std::string text_of(std::initializer_list<u32> registers)
{
    std::string text(reinterpret_cast<const char *>(registers.begin()), registers.size() * sizeof(u32));
    return text.c_str();
}

static std::string brand_of(const Chip &chip)
{
    std::string brand;
    for (u32 part = 0; part < BRAND_LEAVES; part++) {
        CpuidLeaf leaf = chip.cpuid(BRAND + part, 0);
        brand += text_of({leaf[A], leaf[B], leaf[C], leaf[D]});
    }
    return brand.erase(0, brand.find_first_not_of(' '));
}

static std::map<std::string, std::string> identity_of(const Chip &chip)
{
    const CpuidLeaf vendor = chip.cpuid(VENDOR, 0);
    const u32 signature = chip.cpuid(FEATURES, 0)[A], sizes = chip.cpuid(ADDRESS_SIZES, 0)[A];
    auto digit = [&](u32 position) { return signature >> position * 4 & 15; };
    const u32 extended_family = digit(2) == 15 ? digit(6) << 4 | digit(5) : 0;
    return {
        {"vendor_id", text_of({vendor[B], vendor[D], vendor[C]})},
        {"cpu family", std::to_string(digit(2) + extended_family)},
        {"model", std::to_string(digit(4) << 4 | digit(1))},
        {"stepping", std::to_string(digit(0))},
        {"model name", brand_of(chip)},
        {"cpuid level", std::to_string(vendor[A])},
        // Linux gives Intel's last level, and AMD's second.
        {"cache size", std::to_string(chip.caches[chip.cache_count - 1 - chip.is_amd].kibibytes) + " KB"},
        {"physical id", "0"},
        {"siblings", std::to_string(chip.cores)},
        {"cpu cores", std::to_string(chip.cores)},
        {"address sizes", std::to_string(u8(sizes)) + " bits physical, " + std::to_string(u8(sizes >> 8)) + " bits virtual"},
        {"bugs", ""},
        {"flags", "cpuid nopl rep_good constant_tsc"},
    };
}

std::string cpuinfo_of(const std::string &flag, const Chip &chip)
{
    std::map<std::string, std::string> own = identity_of(chip);
    // Linux shows neither the features that it has turned off, nor these.
    std::set<std::string> hidden = flags_turned_off_by_system(flag);
    hidden.insert({"osxsave", "xfd", "fzrm", "fsrs", "fsrc", "hreset", "prefetchi", "amd_prefetchi", "fp256", "fp512",
                   "movu", "shstk", "hybrid_cpu"});
    for (const Feature &feature : all_features())
        if (feature.is_announced_by(chip) && !hidden.contains(feature.flag))
            own["flags"] += " " + feature.flag;

    std::ifstream host("/proc/cpuinfo");
    std::string text;
    for (std::string line; std::getline(host, line);) {
        if (line.starts_with("vmx flags"))
            continue;
        if (line.starts_with("processor"))
            own["core id"] = own["apicid"] = own["initial apicid"] = line.substr(line.find(':') + 2);
        auto replacement = own.find(line.substr(0, line.find('\t')));
        text += replacement == own.end() ? line : line.substr(0, line.find(':')) + ": " + replacement->second;
        text += '\n';
    }
    return text;
}
