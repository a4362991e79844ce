#include "kept_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "elf_file.h"

namespace counts {
namespace {

const std::string kDebugRoot = "/usr/lib/debug";

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// The launches of one cell mostly run the same files, so they share a folder where the caller has made one.
std::string kept_folder(const std::string& folder) {
  if (exists(folder + "/../kept")) return "../kept";
  mkdir((folder + "/kept").c_str(), 0777);
  return "kept";
}

// The name holds the file's version, so a copy that is already there is the right one.
std::string keep_skeleton(const std::string& folder, const ElfFile& file, const std::string& version,
                          bool with_debug_sections) {
  const std::string kept = kept_folder(folder) + "/" + version + (with_debug_sections ? "-debug.elf" : ".elf");
  const std::string path = folder + "/" + kept;
  return exists(path) || replace_file(path, file.skeleton(with_debug_sections)) ? kept : "";
}

// These are the places where gdb looks, in its order.
std::vector<std::string> debug_file_places(const std::string& path, const ElfFile& file) {
  std::vector<std::string> places;
  if (const std::string id = hexadecimal(file.build_id()); id.size() > 2) {
    places.push_back(kDebugRoot + "/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug");
  }
  if (const std::string link = file.debug_link(); !link.empty()) {
    const std::string parent = path.substr(0, path.rfind('/') + 1);
    places.insert(places.end(), {parent + link, parent + ".debug/" + link, kDebugRoot + parent + link});
  }
  return places;
}

std::string keep_debug_file(const std::string& folder, const std::string& path, const ElfFile& file,
                            bool with_debug_sections) {
  for (const std::string& place : debug_file_places(path, file)) {
    const int descriptor = place == path ? -1 : open(place.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) continue;
    const auto debug_file = ElfFile::read(descriptor);
    struct stat status = {};
    fstat(descriptor, &status);
    // A debug file that is left from an earlier build would put the wrong names on the code.
    const bool belongs = debug_file && debug_file->build_id() == file.build_id();
    const std::string kept = belongs ? keep_skeleton(folder, *debug_file, version_of(status), with_debug_sections) : "";
    close(descriptor);
    if (!kept.empty()) return kept;
  }
  return "";
}

}  // namespace

// `cp -p` sets the time of modification back, but nothing can set back the time of the inode's last change.
std::string version_of(const struct stat& status) {
  char text[128];
  snprintf(text, sizeof text, "%lx-%lx-%lx-%lx.%lx-%lx.%lx", status.st_dev, status.st_ino, status.st_size,
           status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  return text;
}

KeptFiles keep(const std::string& folder, const std::string& path, int descriptor, const std::string& version,
               bool with_debug_sections) {
  const auto file = ElfFile::read(descriptor);
  if (!file) return {};
  return {keep_skeleton(folder, *file, version, with_debug_sections),
          keep_debug_file(folder, path, *file, with_debug_sections)};
}

bool replace_file(const std::string& path, const std::string& contents) {
  std::string temporary = path + ".XXXXXX";
  const int descriptor = mkostemp(temporary.data(), O_CLOEXEC);
  if (descriptor < 0) return false;
  fchmod(descriptor, 0644);
  FILE* stream = fdopen(descriptor, "w");
  const bool is_whole = fwrite(contents.data(), 1, contents.size(), stream) == contents.size();
  if (fclose(stream) == 0 && is_whole && rename(temporary.c_str(), path.c_str()) == 0) return true;
  const int cause = errno;
  unlink(temporary.c_str());
  errno = cause;
  return false;
}

std::string hexadecimal(const std::string& bytes) {
  constexpr char kDigits[] = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

}  // namespace counts
