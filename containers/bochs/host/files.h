// The FUSE server that shows the container's files to the guest.
#pragma once

#include <linux/fuse.h>
#include <sys/stat.h>

#include <string>

// files.cc
std::string serve_file_request(const std::string &request);

// nodes.cc
struct Node {
    int descriptor;    // It is O_PATH, so the node outlives a rename or an unlink. It is -1 while it is closed.
    std::string path;  // Where to open it again, if it was closed to save descriptors.
    dev_t device;
    ino_t inode;
    mode_t type;
    bool is_system;  // Taken never to change, so the guest may cache it.
    uint64_t lookups;
};

void start_file_server();
Node &find_node(uint64_t id);
int descriptor_of(Node &node);
fuse_entry_out look_up(Node &parent, const char *name);
fuse_attr_out attributes_of(Node &node);
uint64_t guest_inode(dev_t device, ino_t inode);
void forget_node(uint64_t id, uint64_t lookups);
void limit_open_nodes();

// Thrown to answer a request with an errno.
struct FileError {
    int number;
};

template <class Result> Result checked(Result result)
{
    if (result < 0)
        throw FileError{errno};
    return result;
}

template <class Value> std::string bytes_of(const Value &value)
{
    return std::string((const char *)&value, sizeof value);
}

inline std::string path_of_descriptor(int descriptor)
{
    return "/proc/self/fd/" + std::to_string(descriptor);
}
