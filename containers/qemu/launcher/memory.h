// The memory of a stopped process that the launcher traces.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <string>

class Memory {
 public:
  explicit Memory(pid_t pid) : file_(open(("/proc/" + std::to_string(pid) + "/mem").c_str(), O_RDWR | O_CLOEXEC)) {}
  Memory(const Memory&) = delete;
  ~Memory() { close(file_); }

  // Returns fewer bytes where the mapping ends sooner.
  std::string bytes_at(uint64_t address, size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(std::max<ssize_t>(0, pread(file_, bytes.data(), size, address)));
    return bytes;
  }

  std::string text_at(uint64_t address) const { return bytes_at(address, kLongestText).c_str(); }

  template <typename Value>
  bool read(uint64_t address, Value& value) const {
    return pread(file_, &value, sizeof value, address) == sizeof value;
  }

  bool write(uint64_t address, const void* data, size_t size) const {
    return pwrite(file_, data, size, address) == static_cast<ssize_t>(size);
  }

 private:
  static constexpr size_t kLongestText = 4096;
  int file_;
};
