// Answer each FUSE request with the same system call on the host, which also checks the permissions.
#include "files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <filesystem>

#include "../protocol.h"
#include "launch.h"

// The protocol's version whose structures this file uses.
static const unsigned FUSE_MINOR = 31;

// A cursor over the arguments that follow a request's header.
struct Arguments {
    const char *next;

    template <class Value> const Value &take()
    {
        next += sizeof(Value);
        return *(const Value *)(next - sizeof(Value));
    }

    const char *name()
    {
        const char *text = next;
        next += strlen(text) + 1;
        return text;
    }
};

static std::string path_of(Node &node)
{
    return path_of_descriptor(descriptor_of(node));
}

static std::string nothing(int result)
{
    checked(result);
    return "";
}

static std::string new_entry(int result, Node &parent, const char *name)
{
    checked(result);
    return bytes_of(look_up(parent, name));
}

static std::string negotiate(const fuse_init_in &offer)
{
    fuse_init_out reply = {};
    reply.major = FUSE_KERNEL_VERSION;
    reply.minor = FUSE_MINOR;
    reply.max_readahead = offer.max_readahead;
    reply.flags = FUSE_ASYNC_READ | FUSE_ATOMIC_O_TRUNC | FUSE_BIG_WRITES | FUSE_AUTO_INVAL_DATA | FUSE_CACHE_SYMLINKS;
    reply.max_write = FUSE_MAX_TRANSFER;
    reply.time_gran = 1;
    return bytes_of(reply);
}

static timespec time_to_set(bool wanted, bool now, uint64_t seconds, uint32_t nanoseconds)
{
    return {time_t(seconds), !wanted ? UTIME_OMIT : now ? UTIME_NOW : long(nanoseconds)};
}

static std::string set_attributes(Node &node, const fuse_setattr_in &change)
{
    auto has = [&](unsigned field) { return (change.valid & field) != 0; };
    std::string path = path_of(node);
    if (has(FATTR_UID | FATTR_GID))
        checked(chown(path.c_str(), has(FATTR_UID) ? change.uid : -1, has(FATTR_GID) ? change.gid : -1));
    if (has(FATTR_MODE))
        checked(chmod(path.c_str(), change.mode));
    if (has(FATTR_SIZE))
        checked(has(FATTR_FH) ? ftruncate(change.fh, change.size) : truncate(path.c_str(), change.size));
    if (has(FATTR_ATIME | FATTR_MTIME)) {
        timespec times[] = {time_to_set(has(FATTR_ATIME), has(FATTR_ATIME_NOW), change.atime, change.atimensec),
                            time_to_set(has(FATTR_MTIME), has(FATTR_MTIME_NOW), change.mtime, change.mtimensec)};
        checked(utimensat(AT_FDCWD, path.c_str(), times, 0));
    }
    return bytes_of(attributes_of(node));
}

static std::string read_link(Node &node)
{
    char target[PATH_MAX];
    return std::string(target, checked(readlinkat(descriptor_of(node), "", target, sizeof target)));
}

static std::string make_symlink(Node &parent, Arguments arguments)
{
    const char *name = arguments.name();
    return new_entry(symlinkat(arguments.name(), descriptor_of(parent), name), parent, name);
}

static std::string make_link(Node &parent, Arguments arguments)
{
    std::string source = path_of(find_node(arguments.take<fuse_link_in>().oldnodeid));
    const char *name = arguments.name();
    return new_entry(linkat(AT_FDCWD, source.c_str(), descriptor_of(parent), name, AT_SYMLINK_FOLLOW), parent, name);
}

static std::string make_node(Node &parent, Arguments arguments)
{
    auto &file = arguments.take<fuse_mknod_in>();
    const char *name = arguments.name();
    return new_entry(mknodat(descriptor_of(parent), name, file.mode, file.rdev), parent, name);
}

static std::string make_folder(Node &parent, Arguments arguments)
{
    mode_t mode = arguments.take<fuse_mkdir_in>().mode;
    const char *name = arguments.name();
    return new_entry(mkdirat(descriptor_of(parent), name, mode), parent, name);
}

static std::string rename_entry(Node &parent, uint64_t new_parent, unsigned flags, Arguments arguments)
{
    const char *name = arguments.name(), *new_name = arguments.name();
    return nothing(renameat2(descriptor_of(parent), name, descriptor_of(find_node(new_parent)), new_name, flags));
}

static std::string handle(int descriptor, unsigned flags)
{
    fuse_open_out reply = {};
    reply.fh = descriptor;
    reply.open_flags = flags;
    return bytes_of(reply);
}

static std::string open_node(Node &node, unsigned flags)
{
    int descriptor = checked(open(path_of(node).c_str(), flags & (O_ACCMODE | O_TRUNC)));
    return handle(descriptor, node.is_system ? FOPEN_KEEP_CACHE | FOPEN_CACHE_DIR : 0);
}

static std::string create_file(Node &parent, Arguments arguments)
{
    auto &file = arguments.take<fuse_create_in>();
    const char *name = arguments.name();
    int flags = O_CREAT | (file.flags & (O_ACCMODE | O_TRUNC | O_EXCL));
    int descriptor = checked(openat(descriptor_of(parent), name, flags, file.mode));
    return bytes_of(look_up(parent, name)) + handle(descriptor, 0);
}

static std::string read_file(const fuse_read_in &range)
{
    std::string data(range.size, '\0');
    data.resize(checked(pread(range.fh, data.data(), data.size(), range.offset)));
    return data;
}

static std::string write_file(Arguments arguments)
{
    auto &range = arguments.take<fuse_write_in>();
    // Only the host knows where the end is, when another launch appends too. A mapped page has its own place.
    bool appends = (range.flags & O_APPEND) && !(range.write_flags & FUSE_WRITE_CACHE);
    iovec data = {(void *)arguments.next, range.size};
    fuse_write_out reply = {};
    reply.size = checked(pwritev2(range.fh, &data, 1, range.offset, appends ? RWF_APPEND : 0));
    return bytes_of(reply);
}

static std::string read_folder(Node &node, const fuse_read_in &range)
{
    std::string found(range.size, '\0'), reply;
    checked(lseek(range.fh, range.offset, SEEK_SET));
    size_t size = checked(getdents64(range.fh, found.data(), found.size()));
    for (size_t at = 0; at < size;) {
        auto *entry = (const dirent64 *)&found[at];
        uint32_t length = strlen(entry->d_name);
        fuse_dirent head = {guest_inode(node.device, entry->d_ino), uint64_t(entry->d_off), length, entry->d_type};
        std::string record = bytes_of(head) + entry->d_name;
        record.resize(FUSE_DIRENT_ALIGN(record.size()));
        if (reply.size() + record.size() > range.size)
            break;
        reply += record;
        at += entry->d_reclen;
    }
    return reply;
}

static std::string describe_disk(Node &node)
{
    struct statfs disk;
    checked(fstatfs(descriptor_of(node), &disk));
    fuse_kstatfs reply = {};
    reply.blocks = disk.f_blocks, reply.bfree = disk.f_bfree, reply.bavail = disk.f_bavail;
    reply.files = disk.f_files, reply.ffree = disk.f_ffree;
    reply.bsize = disk.f_bsize, reply.frsize = disk.f_frsize, reply.namelen = disk.f_namelen;
    return bytes_of(reply);
}

static std::string allocate(const fuse_fallocate_in &range)
{
    return nothing(fallocate(range.fh, range.mode, range.offset, range.length));
}

static std::string perform(unsigned operation, Node &node, Arguments arguments)
{
    switch (operation) {
    case FUSE_INIT: return negotiate(arguments.take<fuse_init_in>());
    case FUSE_LOOKUP: return bytes_of(look_up(node, arguments.name()));
    case FUSE_GETATTR: return bytes_of(attributes_of(node));
    case FUSE_SETATTR: return set_attributes(node, arguments.take<fuse_setattr_in>());
    case FUSE_ACCESS: return nothing(access(path_of(node).c_str(), arguments.take<fuse_access_in>().mask));
    case FUSE_READLINK: return read_link(node);
    case FUSE_SYMLINK: return make_symlink(node, arguments);
    case FUSE_LINK: return make_link(node, arguments);
    case FUSE_MKNOD: return make_node(node, arguments);
    case FUSE_MKDIR: return make_folder(node, arguments);
    case FUSE_UNLINK: return nothing(unlinkat(descriptor_of(node), arguments.name(), 0));
    case FUSE_RMDIR: return nothing(unlinkat(descriptor_of(node), arguments.name(), AT_REMOVEDIR));
    case FUSE_RENAME: {
        auto &target = arguments.take<fuse_rename_in>();
        return rename_entry(node, target.newdir, 0, arguments);
    }
    case FUSE_RENAME2: {
        auto &target = arguments.take<fuse_rename2_in>();
        return rename_entry(node, target.newdir, target.flags, arguments);
    }
    case FUSE_OPEN:
    case FUSE_OPENDIR: return open_node(node, arguments.take<fuse_open_in>().flags);
    case FUSE_CREATE: return create_file(node, arguments);
    case FUSE_READ: return read_file(arguments.take<fuse_read_in>());
    case FUSE_WRITE: return write_file(arguments);
    case FUSE_READDIR: return read_folder(node, arguments.take<fuse_read_in>());
    case FUSE_FALLOCATE: return allocate(arguments.take<fuse_fallocate_in>());
    case FUSE_STATFS: return describe_disk(node);
    case FUSE_RELEASE:
    case FUSE_RELEASEDIR: return nothing(close(arguments.take<fuse_release_in>().fh));
    default: throw FileError{ENOSYS};  // The guest's kernel then does without, or does the work itself.
    }
}

static bool perform_without_reply(const fuse_in_header &header, Arguments arguments)
{
    if (header.opcode == FUSE_FORGET) {
        forget_node(header.nodeid, arguments.take<fuse_forget_in>().nlookup);
    } else if (header.opcode == FUSE_BATCH_FORGET) {
        for (unsigned left = arguments.take<fuse_batch_forget_in>().count; left > 0; left--) {
            auto &one = arguments.take<fuse_forget_one>();
            forget_node(one.nodeid, one.nlookup);
        }
    } else {
        return header.opcode == FUSE_INTERRUPT;
    }
    return true;
}

static std::string real_path(const Node &node)
{
    std::error_code error;
    std::string path = std::filesystem::read_symlink(path_of_descriptor(node.descriptor), error);
    return error ? node.path : path;
}

std::string serve_file_request(const std::string &request)
{
    Arguments arguments = {request.c_str()};
    auto &header = arguments.take<fuse_in_header>();
    if (perform_without_reply(header, arguments))
        return "";
    limit_open_nodes();
    fuse_out_header reply = {sizeof reply, 0, header.unique};
    std::string body;
    try {
        body = perform(header.opcode, find_node(header.nodeid ? header.nodeid : FUSE_ROOT_ID), arguments);
    } catch (FileError error) {
        reply.error = -error.number;
        if (error.number == ENOSPC || error.number == EDQUOT)
            note_full_disk(real_path(find_node(header.nodeid)));
    }
    reply.len += body.size();
    return bytes_of(reply) + body;
}
