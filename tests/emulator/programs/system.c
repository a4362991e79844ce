/* What test drivers ask of files and sockets, beyond what a shell script can. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <fcntl.h>
#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

static void share_a_mapping(void)
{
    int file = open("mapped", O_RDWR | O_CREAT, 0644);
    assert(ftruncate(file, 6) == 0);
    char *shared = mmap(NULL, 6, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (fork() == 0) {
        memcpy(shared, "mapped", 6);
        _exit(0);
    }
    wait(NULL);
    assert(memcmp(shared, "mapped", 6) == 0);
}

static void use_a_file_that_has_no_name(void)
{
    int file = open("first", O_RDWR | O_CREAT, 0400);
    char text[4] = "";
    struct stat status;
    assert(rename("first", "second") == 0 && write(file, "ab", 2) == 2);
    assert(unlink("second") == 0 && write(file, "c", 1) == 1);
    assert(fstat(file, &status) == 0 && status.st_size == 3 && status.st_nlink == 0);
    assert(pread(file, text, 3, 0) == 3 && strcmp(text, "abc") == 0);
}

static void contend_for_a_lock(void)
{
    assert(flock(open("lock", O_RDWR | O_CREAT, 0644), LOCK_EX) == 0);
    assert(flock(open("lock", O_RDWR), LOCK_EX | LOCK_NB) < 0);
}

static void connect_through(struct sockaddr *address, socklen_t size)
{
    int server = socket(address->sa_family, SOCK_STREAM, 0), client = socket(address->sa_family, SOCK_STREAM, 0);
    char byte;
    assert(bind(server, address, size) == 0 && listen(server, 1) == 0 && connect(client, address, size) == 0);
    assert(write(client, "x", 1) == 1 && read(accept(server, NULL, NULL), &byte, 1) == 1 && byte == 'x');
}

int main(int count, char **arguments)
{
    enum { DEFAULT_MXCSR = 0x1f80 };
    assert(_mm_getcsr() == DEFAULT_MXCSR);
    if (count > 1)
        return puts("all well") < 0;

    share_a_mapping();
    use_a_file_that_has_no_name();
    contend_for_a_lock();
    struct sockaddr_un local = {AF_UNIX, "socket"};
    connect_through((struct sockaddr *)&local, sizeof local);
    struct sockaddr_in loopback = {AF_INET, htons(8080), {htonl(INADDR_LOOPBACK)}};
    connect_through((struct sockaddr *)&loopback, sizeof loopback);
    int terminal, other_end;
    assert(openpty(&terminal, &other_end, NULL, NULL, NULL) == 0);

    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    return execlp(arguments[0], arguments[0], "again", NULL);
}
