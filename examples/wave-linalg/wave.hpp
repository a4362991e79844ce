// Runs shaders on the device at one subgroup size at a time, and compiles them as they are needed.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <map>

#include "compiler.hpp"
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

    // `source` is a file of the shaders' folder, followed by definitions for the compiler.
    void run(const std::vector<std::string> &source, const std::vector<uint32_t> &constants,
             const std::vector<const compute::Buffer *> &buffers, uint32_t groups = 1) {
        if (!compiled.contains(source)) compiled.emplace(source, compile(source));
        compute::Shader shader{compiled[source], constants, lanes, true};
        compute::run(device, shader, buffers, groups);
    }

private:
    std::string compile(const std::vector<std::string> &source) const {
        std::string path = scratch + "/" + std::to_string(compiled.size()) + ".spv";
        compiler.compile(shaders + "/" + source[0], {source.begin() + 1, source.end()}, path);
        return path;
    }

    Compiler compiler;
    std::string shaders, scratch = std::filesystem::temp_directory_path() / "wave-linalg-XXXXXX";
    std::map<std::vector<std::string>, std::string> compiled;
};
