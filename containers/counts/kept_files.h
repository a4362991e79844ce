// Keeps the parts of an executed file that give names to its code. See "Kept files" in containers/README.md.
#pragma once

#include <sys/stat.h>

#include <string>

namespace counts {

// Both paths start at the launch's folder, and are empty where nothing could be kept.
struct KeptFiles {
  std::string file;
  std::string debug_file;
};

// Returns a text that differs for each file, and that changes whenever the file does.
std::string version_of(const struct stat& status);

// `version` is the one that the file had when it was opened.
KeptFiles keep(const std::string& folder, const std::string& path, int descriptor, const std::string& version,
               bool with_debug_sections);

// Writes the file under another name first, so that no reader sees a part of it. Sets errno on failure.
bool replace_file(const std::string& path, const std::string& contents);

std::string hexadecimal(const std::string& bytes);

}  // namespace counts
