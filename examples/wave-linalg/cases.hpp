// Runs named cases, and writes them as JUnit.
#pragma once

#include <fnmatch.h>

#include <cstdio>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

struct Skip : std::runtime_error {
    using runtime_error::runtime_error;
};

class Cases {
public:
    // Ends the name of each case, so that a case may run more than once.
    std::string suffix;

    // With no globs, every case runs.
    explicit Cases(std::vector<std::string> globs) : globs(std::move(globs)) {}

    // A case fails or skips by throwing.
    void run(const std::string &group, const std::string &name, const std::function<void()> &body) {
        std::string id = group + "." + name + suffix, outcome;
        if (!is_selected(id)) return;
        try {
            body();
            std::printf("ok    %s\n", id.c_str());
        } catch (const Skip &reason) {
            std::printf("skip  %s: %s\n", id.c_str(), reason.what());
            outcome = "<skipped message=" + quoted(reason.what()) + "/>";
        } catch (const std::exception &error) {
            std::printf("FAIL  %s: %s\n", id.c_str(), error.what());
            outcome = "<failure message=" + quoted(error.what()) + "/>";
            failed = true;
        }
        std::fflush(stdout);
        xml += "<testcase classname=" + quoted(group) + " name=" + quoted(name + suffix) + ">" + outcome + "</testcase>\n";
    }

    // Returns the exit status.
    int finish(const std::string &path) const {
        if (xml.empty()) throw std::runtime_error("no case matches; a filter is a glob, such as 'multiply.*'");
        if (!(std::ofstream(path) << "<testsuite>\n" << xml << "</testsuite>" << std::endl))
            throw std::runtime_error("cannot write " + path);
        return failed;
    }

private:
    bool is_selected(const std::string &id) const {
        for (const auto &glob : globs)
            if (fnmatch(glob.c_str(), id.c_str(), 0) == 0) return true;
        return globs.empty();
    }

    static std::string quoted(const std::string &text) {
        std::string escaped = "\"";
        for (char letter : text) {
            bool is_markup = letter == '&' || letter == '<' || letter == '"';
            escaped += is_markup ? "&#" + std::to_string(letter) + ";" : std::string(1, letter);
        }
        return escaped + '"';
    }

    std::vector<std::string> globs;
    std::string xml;
    bool failed = false;
};
