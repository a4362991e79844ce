// The histogram of a launch, in the format of Intel SDE's -mix.
#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <string>

class Histogram {
public:
    void add(const std::string &mnemonic, const std::string &isa_set, uint64_t count)
    {
        rows_["*isa-set-" + isa_set] += count;
        rows_[mnemonic] += count;
        total_ += count;
    }

    std::string text(const std::string &emulator, const std::string &version) const
    {
        std::string text = "# Mix output version 10\n# proofmatrix-" + emulator + " version: " + version + "\n";
        text += "# EMIT_GLOBAL_DYNAMIC_STATS   EMIT# 1\n"
                "#\n"
                "# $global-dynamic-counts\n"
                "#\n"
                "#       opcode                 count\n"
                "#\n";
        for (const auto &[key, count] : rows_)
            text += row(key, count);
        return text + row("*total", total_) + "\n# END_GLOBAL_DYNAMIC_STATS\n";
    }

private:
    static std::string row(const std::string &key, unsigned long count)
    {
        char line[256];
        snprintf(line, sizeof line, "%-50s %21lu\n", key.c_str(), count);
        return line;
    }

    // The star makes the sets sort before the mnemonics, as in Intel SDE's files.
    std::map<std::string, uint64_t> rows_;
    uint64_t total_ = 0;
};
