// The files that the guest has looked up, by the numbers under which it knows them.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <set>
#include <unordered_map>

#include "files.h"

static const uint64_t SYSTEM_CACHE_SECONDS = 1'000'000;
static const std::set<std::string> SYSTEM_FOLDERS = {"bin", "dev", "etc", "lib", "lib64", "proc", "sbin", "sys", "usr"};

static std::unordered_map<uint64_t, Node> nodes;
static std::map<std::pair<dev_t, ino_t>, uint64_t> ids;
static uint64_t next_id = FUSE_ROOT_ID;
static size_t open_nodes, open_node_limit;

static void attach(Node &node, int descriptor)
{
    node.descriptor = descriptor;
    open_nodes++;
}

static void detach(Node &node)
{
    if (node.descriptor < 0)
        return;
    close(node.descriptor);
    node.descriptor = -1;
    open_nodes--;
}

// Takes over the descriptor.
static uint64_t remember(int descriptor, bool is_system)
{
    struct stat status = {};
    fstat(descriptor, &status);
    uint64_t &id = ids[{status.st_dev, status.st_ino}];
    // The inode number of a file whose descriptor was closed may since have gone to one of another type.
    if (!id || nodes.at(id).type != (status.st_mode & S_IFMT)) {
        id = next_id++;
        nodes[id] = {-1, "", status.st_dev, status.st_ino, status.st_mode & S_IFMT, is_system, 0};
    }
    Node &node = nodes.at(id);
    detach(node);
    attach(node, descriptor);
    node.lookups++;
    return id;
}

void start_file_server()
{
    rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    open_node_limit = limit.rlim_max / 4;
    remember(open("/", O_PATH), false);
}

Node &find_node(uint64_t id)
{
    auto found = nodes.find(id);
    if (found == nodes.end())
        throw FileError{ESTALE};
    return found->second;
}

int descriptor_of(Node &node)
{
    if (node.descriptor >= 0)
        return node.descriptor;
    int descriptor = open(node.path.c_str(), O_PATH | O_NOFOLLOW);
    struct stat status;
    if (fstat(descriptor, &status) < 0 || status.st_ino != node.inode) {
        close(descriptor);
        throw FileError{ESTALE};  // The guest then looks the name up again.
    }
    attach(node, descriptor);
    return descriptor;
}

// The guest forgets a file only when it is short of memory, which may be long after we are short of descriptors.
void limit_open_nodes()
{
    if (open_nodes < open_node_limit)
        return;
    for (auto &[id, node] : nodes) {
        struct stat status;
        if (node.descriptor < 0 || fstat(node.descriptor, &status) < 0 || status.st_nlink == 0)
            continue;
        std::error_code error;
        node.path = std::filesystem::read_symlink(path_of_descriptor(node.descriptor), error);
        if (!error)
            detach(node);
    }
}

// The guest sees one device where the container has several.
uint64_t guest_inode(dev_t device, ino_t inode)
{
    static std::map<dev_t, uint64_t> devices;
    return inode ^ (devices.try_emplace(device, devices.size()).first->second << 48);
}

fuse_attr_out attributes_of(Node &node)
{
    struct stat status;
    checked(fstat(descriptor_of(node), &status));
    fuse_attr_out reply = {};
    reply.attr_valid = node.is_system ? SYSTEM_CACHE_SECONDS : 0;
    fuse_attr &file = reply.attr;
    file.ino = guest_inode(status.st_dev, status.st_ino);
    file.size = status.st_size, file.blocks = status.st_blocks, file.blksize = status.st_blksize;
    file.atime = status.st_atim.tv_sec, file.atimensec = status.st_atim.tv_nsec;
    file.mtime = status.st_mtim.tv_sec, file.mtimensec = status.st_mtim.tv_nsec;
    file.ctime = status.st_ctim.tv_sec, file.ctimensec = status.st_ctim.tv_nsec;
    file.mode = status.st_mode, file.nlink = status.st_nlink, file.rdev = status.st_rdev;
    file.uid = status.st_uid, file.gid = status.st_gid;
    return reply;
}

fuse_entry_out look_up(Node &parent, const char *name)
{
    bool is_system = parent.is_system || (&parent == &nodes.at(FUSE_ROOT_ID) && SYSTEM_FOLDERS.contains(name));
    fuse_entry_out entry = {};
    entry.entry_valid = is_system ? SYSTEM_CACHE_SECONDS : 0;
    int descriptor = openat(descriptor_of(parent), name, O_PATH | O_NOFOLLOW);
    if (descriptor < 0 && errno == ENOENT && is_system)
        return entry;  // Node 0 lets the guest remember that there is no such file.
    entry.nodeid = remember(checked(descriptor), is_system);
    fuse_attr_out attributes = attributes_of(nodes.at(entry.nodeid));
    entry.attr = attributes.attr;
    entry.attr_valid = attributes.attr_valid;
    return entry;
}

void forget_node(uint64_t id, uint64_t lookups)
{
    auto found = nodes.find(id);
    if (found == nodes.end() || id == FUSE_ROOT_ID || (found->second.lookups -= lookups) > 0)
        return;
    Node &node = found->second;
    auto known = ids.find({node.device, node.inode});
    if (known != ids.end() && known->second == id)
        ids.erase(known);
    detach(node);
    nodes.erase(found);
}
