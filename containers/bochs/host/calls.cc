// The host's side of protocol.h.
#include "machine.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <chrono>
#include <filesystem>

#include "../protocol.h"
#include "files.h"

static std::string packed_job;

static bool has_one_output_stream()
{
    struct stat output, error;
    return fstat(caller_streams[STDOUT_FILENO], &output) == 0 && fstat(caller_streams[STDERR_FILENO], &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

static std::vector<std::string> host_name_and_directory()
{
    char host_name[256] = "";
    gethostname(host_name, sizeof host_name - 1);
    std::error_code error;
    std::string directory = std::filesystem::current_path(error);
    if (error)
        fail("cannot find the current directory: " + error.message());
    return {host_name, directory};
}

void prepare_job()
{
    std::vector<std::string> strings = host_name_and_directory();
    strings.insert(strings.end(), options.command.begin(), options.command.end());
    struct job job = {};
    for (char **variable = environ; *variable; variable++, job.variable_count++)
        strings.push_back(*variable);
    job.argument_count = options.command.size();
    job.uid = geteuid();
    job.gid = getegid();
    job.umask = umask(0);  // The guest applies it, so the file server must not.
    job.one_output_stream = has_one_output_stream();
    job.group_count = std::max(0, getgroups(MAX_GROUPS, job.groups));
    getrlimit(RLIMIT_STACK, (rlimit *)job.stack_limit);
    getrlimit(RLIMIT_NOFILE, (rlimit *)job.file_limit);

    packed_job = bytes_of(job);
    for (const std::string &text : strings)
        packed_job.append(text.c_str(), text.size() + 1);
}

static std::string read_exactly(Bit64u address, size_t size)
{
    std::string data = read_virtual(address, size);
    if (data.size() != size)
        fail("the guest's init passed a buffer that is not in memory");
    return data;
}

static Bit64s give(const call &request, const std::string &data)
{
    write_virtual(request.buffer, data);
    return data.size();
}

static Bit64s read_input(const call &request)
{
    pollfd input = {caller_streams[STDIN_FILENO], POLLIN, 0};
    if (poll(&input, 1, 0) <= 0)
        return -1;
    std::string data(request.length, '\0');
    ssize_t size = read(input.fd, data.data(), data.size());
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? -1 : 0;
    return give(request, data.substr(0, size));
}

static Bit64s write_output(const call &request)
{
    if (write_all(caller_streams[request.argument], read_exactly(request.buffer, request.length)))
        return 0;
    if (errno != EPIPE)
        fail(std::string("cannot pass on the command's output: ") + strerror(errno));
    return -1;
}

static Bit64s answer(const call &request)
{
    switch (request.kind) {
    case CALL_JOB:
        return request.length < packed_job.size() ? packed_job.size() : give(request, packed_job);
    case CALL_TIME:
        return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    case CALL_HEARTBEAT:
        note_heartbeat();
        return 0;
    case CALL_FUSE:
        return give(request, serve_file_request(read_exactly(request.buffer, request.length)));
    case CALL_READ:
        return read_input(request);
    case CALL_WRITE:
        return write_output(request);
    case CALL_SHM_FULL:
        note_full_shared_memory();
        return 0;
    case CALL_EXIT:
        blame_lack_of_room(request.argument);
        if (!options.histogram.empty())
            save_histogram(histogram());
        finish(request.argument);
    default:
        fail("the guest could not run the command: " + read_exactly(request.buffer, request.length));
    }
}

void serve_call()
{
    start_counting();
    if (!in_init())
        return;
    Bit64u address = BX_CPU(0)->get_reg64(BX_64BIT_REG_RAX);
    call request;
    memcpy(&request, read_exactly(address, sizeof request).data(), sizeof request);
    request.result = answer(request);
    write_virtual(address, bytes_of(request));
    catch_up_clock();
}
