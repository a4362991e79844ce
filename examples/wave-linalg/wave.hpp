// Runs shaders on the device at one subgroup size at a time, and compiles them as they are needed.
#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include "compute.hpp"

class Wave {
public:
    compute::Device device;
    uint32_t lanes = device.default_size;

    explicit Wave(std::string shaders) : shaders(std::move(shaders)) {
        if (!mkdtemp(scratch.data())) throw std::runtime_error("cannot create " + scratch);
    }

    ~Wave() { std::filesystem::remove_all(scratch); }

    void require(uint32_t size) {
        // Some drivers ignore a required size that they lack.
        if (size < device.least_size || size > device.greatest_size)
            throw std::runtime_error(device.name + " has no subgroups of " + std::to_string(size) + " lanes");
        lanes = size;
    }

    // `source` is a file of the shaders' folder, followed by options for the compiler.
    void run(const std::vector<std::string> &source, const std::vector<uint32_t> &constants,
             const std::vector<const compute::Buffer *> &buffers, uint32_t groups = 1) {
        if (!compiled.contains(source)) compiled.emplace(source, compile(source));
        compute::Shader shader{compiled[source], constants, lanes, true};
        compute::run(device, shader, buffers, groups);
    }

private:
    std::string compile(std::vector<std::string> words) const {
        std::string path = scratch + "/" + std::to_string(compiled.size()) + ".spv", name = words[0];
        words[0] = shaders + "/" + name;
        // With -g, a shader carries the name of its source, which the reports then show.
        words.insert(words.begin(), {"glslangValidator", "--quiet", "-g", "--target-env", "vulkan1.3", "-o", path});
        std::vector<char *> arguments;
        for (auto &word : words) arguments.push_back(word.data());
        arguments.push_back(nullptr);
        pid_t child;
        int status;
        if (posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0)
            throw std::runtime_error("cannot start glslangValidator");
        if (waitpid(child, &status, 0) != child || status != 0) throw std::runtime_error(name + " does not compile");
        return path;
    }

    std::string shaders, scratch = std::filesystem::temp_directory_path() / "wave-linalg-XXXXXX";
    std::map<std::vector<std::string>, std::string> compiled;
};
