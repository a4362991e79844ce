// The files of /sys that describe caches and cores. They say what CPUID says.
#include "engine/linux/calls.h"

namespace {

// A run of processors, which Linux shows either as a list or as a mask.
struct Processors {
    long first, count;

    void write_list(Text &text) const
    {
        text << first;
        if (count > 1)
            text << "-" << first + count - 1;
    }

    void write_mask(Text &text) const
    {
        constexpr long DIGIT = 4, WORD = 32;
        for (long low = (chip->cores - 1) / DIGIT * DIGIT; low >= 0; low -= DIGIT) {
            int digit = 0;
            for (long bit = 0; bit < DIGIT; bit++)
                digit |= (low + bit >= first && low + bit < first + count) << bit;
            text << std::string_view(&"0123456789abcdef"[digit], 1) << (low && low % WORD == 0 ? "," : "");
        }
    }
};

// Takes "/sys/devices/system/cpu/cpuN" from the front of a path. Returns N, or -1.
long take_processor(std::string_view &path)
{
    return take_prefix(path, "/sys/devices/system/cpu/cpu") ? take_number(path) : -1;
}

bool describe_cache(long processor, const Cache &cache, std::string_view name, Text &text)
{
    constexpr const char *TYPES[] = {"", "Data", "Instruction", "Unified"};
    const Processors sharers = cache.is_shared ? Processors{0, chip->cores} : Processors{processor, 1};
    if (name == "/size")
        text << cache.kibibytes << "K";
    else if (name == "/level")
        text << cache.level;
    else if (name == "/type")
        text << TYPES[cache.type];
    else if (name == "/ways_of_associativity")
        text << cache.ways;
    else if (name == "/number_of_sets")
        text << cache.sets();
    else if (name == "/coherency_line_size")
        text << Cache::LINE_BYTES;
    else if (name == "/physical_line_partition")
        text << 1;
    else if (name == "/id")
        text << sharers.first;
    else if (name == "/shared_cpu_list")
        sharers.write_list(text);
    else if (name == "/shared_cpu_map")
        sharers.write_mask(text);
    return !text.view().empty();
}

bool describe_topology(long processor, std::string_view name, Text &text)
{
    auto take_any = [&](auto... prefixes) { return (take_prefix(name, prefixes) || ...); };
    Processors group = {processor, 1};
    if (take_any("core_siblings", "package_cpus", "die_cpus", "physical_package", "die"))
        group = {0, chip->cores};
    else if (!take_any("thread_siblings", "core_cpus", "cluster_cpus", "core", "cluster"))
        return false;
    if (name == "_id")
        text << group.first;
    else if (name == "_list")
        group.write_list(text);
    else if (name.empty())
        group.write_mask(text);
    return !text.view().empty();
}

bool describe(std::string_view path, Text &text)
{
    if (take_prefix(path, "/sys/devices/system/cpu/smt/")) {
        text << (path == "active" ? "0" : path == "control" ? "notsupported" : "");
        return !text.view().empty();
    }
    long processor = take_processor(path);
    if (processor >= 0 && take_prefix(path, "/topology/"))
        return describe_topology(processor, path, text);
    if (processor < 0 || !take_prefix(path, "/cache/index"))
        return false;
    u64 index = take_number(path);
    return index < chip->cache_count && describe_cache(processor, chip->caches[index], path, text);
}

}  // namespace

bool describe_chip_file(std::string_view path, Text &text)
{
    if (!describe(path, text))
        return false;
    text << "\n";
    return true;
}

bool chip_lacks(std::string_view path)
{
    return take_processor(path) >= 0 && take_prefix(path, "/cache/index") && take_number(path) >= chip->cache_count;
}
