// Watch the guest kernel's messages for a panic, a lack of memory, and processes that a signal has killed.
#include "machine.h"

static void read_line(const std::string &line)
{
    if (options.show_console)
        write_all(caller_streams[STDERR_FILENO], line + "\n");

    if (line.ends_with("potentially unexpected fatal signal 4."))
        on_death_by_sigill(line.substr(0, line.find(": ")));
    else if (line.ends_with("potentially unexpected fatal signal 6."))
        on_death_by_abort(line.substr(0, line.find(": ")));
    else if (line.starts_with("Out of memory"))
        fail("the command needed more than the " + std::to_string(options.memory_mib) +
             " MiB of memory that Bochs's guest has; raise guest_memory");
    else if (line.starts_with("Kernel panic"))
        fail("the guest panicked: " + line);
}

void receive_console(char character)
{
    static std::string line;
    if (character == '\n') {
        read_line(line);
        line.clear();
    } else if (isprint((unsigned char)character)) {
        line += character;
    }
}
