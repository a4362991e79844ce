#ifndef PROOFMATRIX_GUEST_H
#define PROOFMATRIX_GUEST_H

#include <pthread.h>
#include <stddef.h>

#include "../protocol.h"

/* A one-way link between a pipe in the guest and one of the launcher's standard streams. */
struct stream {
    int number, relay_end, command_end;
    pthread_t thread;
};

void connect_to_host(void);
int64_t call_host(enum call_kind kind, uint64_t argument, void *buffer, size_t length);
void *host_buffer(size_t size);

/* Returns `result`, or ends the launch as the emulator's fault when it is negative. */
long must(long result, const char *what);

void start_heartbeat(void);
void start_shared_memory_watch(void);
void start_file_relay(int fuse_device);
void start_stream(struct stream *stream, int number, const struct job *job);

#endif
