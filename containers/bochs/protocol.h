/* How the guest's init calls the host: it fills in a struct call, and writes its address to CALL_PORT. */
#ifndef PROOFMATRIX_PROTOCOL_H
#define PROOFMATRIX_PROTOCOL_H

#include <stdint.h>

enum {
    CALL_PORT = 0x5f0,
    FUSE_MAX_TRANSFER = 128 * 1024,
    FUSE_BUFFER_SIZE = FUSE_MAX_TRANSFER + 8192,
    MAX_GROUPS = 64,
};

enum call_kind {
    CALL_JOB,       /* Returns the job's size, and copies it if the buffer is large enough. */
    CALL_TIME,      /* Returns nanoseconds since 1970. */
    CALL_HEARTBEAT, /* Holds off the watchdog. */
    CALL_FUSE,      /* Replaces the request in the buffer with its reply, and returns the reply's size. */
    CALL_READ,      /* Reads standard input. Returns the size, 0 at its end, or -1 when nothing has come yet. */
    CALL_WRITE,     /* Writes the buffer to stream `argument`. Returns -1 when its reader has gone. */
    CALL_SHM_FULL,  /* /dev/shm has no room left. */
    CALL_EXIT,      /* The command ended with status `argument`. */
    CALL_FAIL,      /* Init cannot go on, for the reason in the buffer. */
};

struct call {
    uint64_t kind, argument, buffer, length;
    int64_t result;
};

/* Followed by strings, each ending in a zero: the host name, the directory, the arguments, the variables. */
struct job {
    uint32_t uid, gid, umask, argument_count, variable_count;
    uint32_t one_output_stream; /* Standard output and error are one file, so their order matters. */
    uint32_t group_count, groups[MAX_GROUPS];
    uint64_t stack_limit[2], file_limit[2];
};

#endif
