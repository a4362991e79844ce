// Compiles GLSL and HLSL in this process. Starting a compiler for each shader takes longer than all the tests do.
#pragma once

#include <filesystem>
#include <fstream>
#include <shaderc/shaderc.hpp>
#include <sstream>
#include <stdexcept>

class Compiler {
public:
    // A definition is written as NAME=VALUE.
    void compile(const std::filesystem::path &source, const std::vector<std::string> &definitions,
                 const std::string &output) const {
        shaderc::CompileOptions options;
        options.SetTargetEnvironment(shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_3);
        if (source.extension() == ".hlsl") options.SetSourceLanguage(shaderc_source_language_hlsl);
        // With debug information, a shader carries the name and the lines of its source, which the reports show.
        options.SetGenerateDebugInfo();
        options.SetIncluder(std::make_unique<Includer>());
        for (const auto &definition : definitions) {
            size_t equals = definition.find('=');
            options.AddMacroDefinition(definition.substr(0, equals), definition.substr(equals + 1));
        }
        auto code = compiler.CompileGlslToSpv(text_of(source), shaderc_compute_shader, source.c_str(), options);
        if (code.GetCompilationStatus() != shaderc_compilation_status_success)
            throw std::runtime_error(code.GetErrorMessage());
        std::ofstream(output, std::ios::binary)
            .write(reinterpret_cast<const char *>(code.begin()), (code.end() - code.begin()) * sizeof(uint32_t));
    }

private:
    static std::string text_of(const std::filesystem::path &path) {
        std::stringstream text;
        text << std::ifstream(path).rdbuf();
        return text.str();
    }

    // Finds an included file beside the one that names it.
    class Includer : public shaderc::CompileOptions::IncluderInterface {
        struct File : shaderc_include_result {
            std::string path, text;
        };

        shaderc_include_result *GetInclude(const char *name, shaderc_include_type, const char *from, size_t) override {
            auto path = std::filesystem::path(from).replace_filename(name);
            auto *file = new File{{}, path, text_of(path)};
            file->source_name = file->path.data();
            file->source_name_length = file->path.size();
            file->content = file->text.data();
            file->content_length = file->text.size();
            return file;
        }

        void ReleaseInclude(shaderc_include_result *file) override { delete static_cast<File *>(file); }
    };

    shaderc::Compiler compiler;
};
