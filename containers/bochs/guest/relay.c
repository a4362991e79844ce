/* The threads of init that carry files, streams, a heartbeat and news of /dev/shm between the guest and the host. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/io.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "guest.h"

enum { STREAM_BUFFER_SIZE = 64 * 1024, THREAD_STACK_SIZE = 64 * 1024, INPUT_POLL_MICROSECONDS = 20000 };
enum { RELAY_PRIORITY = 98, HEARTBEAT_PRIORITY = 99 };

void connect_to_host(void)
{
    /* The host reads our memory through the page tables, and cannot fault a page in. */
    mlockall(MCL_CURRENT | MCL_FUTURE);
    ioperm(CALL_PORT, 8, 1);
}

int64_t call_host(enum call_kind kind, uint64_t argument, void *buffer, size_t length)
{
    struct call call = {kind, argument, (uint64_t)buffer, length, 0};
    /* A port takes 32 bits, so the host finds the whole address in RAX. */
    __asm__ volatile("outl %%eax, %%dx" : : "a"(&call), "d"(CALL_PORT) : "memory");
    return call.result;
}

long must(long result, const char *what)
{
    if (result < 0) {
        char reason[512];
        snprintf(reason, sizeof reason, "%s: %s", what, strerror(errno));
        call_host(CALL_FAIL, 0, reason, strlen(reason));
    }
    return result;
}

void *host_buffer(size_t size)
{
    void *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return (void *)must((long)buffer, "allocating a buffer");
}

/* At real-time priority, so that a busy command neither starves the relays nor looks like a hang. */
static pthread_t start_thread(void *(*body)(void *), void *argument, int priority)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
    pthread_attr_setschedparam(&attributes, &(struct sched_param){priority});
    errno = pthread_create(&thread, &attributes, body, argument);
    must(-errno, "starting a thread");
    return thread;
}

static void *beat(void *unused)
{
    for (;; sleep(1))
        call_host(CALL_HEARTBEAT, 0, NULL, 0);
    return unused;
}

void start_heartbeat(void)
{
    start_thread(beat, NULL, HEARTBEAT_PRIORITY);
}

/* An event keeps its file alive, so the room that it took shows even if its writer has removed it. */
static void *watch_shared_memory(void *events)
{
    for (;;) {
        struct fanotify_event_metadata event;
        struct statfs room;
        if (read((long)events, &event, sizeof event) < 0)
            continue;
        if (fstatfs(event.fd, &room) == 0 && room.f_bavail == 0)
            call_host(CALL_SHM_FULL, 0, NULL, 0);
        close(event.fd);
    }
    return NULL;
}

void start_shared_memory_watch(void)
{
    long events = must(fanotify_init(FAN_CLOEXEC, O_RDONLY | O_NONBLOCK | O_CLOEXEC), "watching /dev/shm");
    must(fanotify_mark(events, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_CLOSE_WRITE, AT_FDCWD, "/dev/shm"), "/dev/shm");
    start_thread(watch_shared_memory, (void *)events, RELAY_PRIORITY);
}

static void *relay_files(void *device)
{
    char *buffer = host_buffer(FUSE_BUFFER_SIZE);
    for (;;) {
        ssize_t length = read((long)device, buffer, FUSE_BUFFER_SIZE);
        /* ENOENT, here and below, means that the request's process was killed. */
        if (length < 0 && (errno == EINTR || errno == ENOENT))
            continue;
        length = call_host(CALL_FUSE, 0, buffer, must(length, "reading a file request"));
        if (length > 0 && write((long)device, buffer, length) < 0 && errno != ENOENT)
            must(-1, "answering a file request");
    }
    return NULL;
}

void start_file_relay(int fuse_device)
{
    start_thread(relay_files, (void *)(long)fuse_device, RELAY_PRIORITY);
}

static void *relay_input(void *argument)
{
    struct stream *stream = argument;
    char *buffer = host_buffer(STREAM_BUFFER_SIZE);
    for (int64_t length; (length = call_host(CALL_READ, 0, buffer, STREAM_BUFFER_SIZE)) != 0;) {
        if (length < 0)
            usleep(INPUT_POLL_MICROSECONDS);
        else if (write(stream->relay_end, buffer, length) != length)
            break;
    }
    close(stream->relay_end);
    return NULL;
}

static void *relay_output(void *argument)
{
    struct stream *stream = argument;
    char *buffer = host_buffer(STREAM_BUFFER_SIZE);
    for (ssize_t length; (length = read(stream->relay_end, buffer, STREAM_BUFFER_SIZE)) > 0;) {
        if (call_host(CALL_WRITE, stream->number, buffer, length) < 0)
            break;
    }
    close(stream->relay_end);
    return NULL;
}

void start_stream(struct stream *stream, int number, const struct job *job)
{
    int ends[2], is_input = number == STDIN_FILENO;
    must(pipe2(ends, O_CLOEXEC), "making a pipe");
    /* Opening /dev/stdout checks who owns the pipe. */
    must(fchown(ends[0], job->uid, job->gid), "handing over a pipe");
    *stream = (struct stream){.number = number, .relay_end = ends[is_input], .command_end = ends[!is_input]};
    stream->thread = start_thread(is_input ? relay_input : relay_output, stream, RELAY_PRIORITY);
}
