// Read the guest kernel's messages for deaths: its own, and those of the command's processes.
#include "machine.h"

static void read_line(const std::string &line)
{
    if (options.show_console)
        write_all(caller_streams[STDERR_FILENO], line + "\n");

    if (line.ends_with("potentially unexpected fatal signal 4."))
        report_illegal_instruction(line.substr(0, line.find(": ")));
    else if (line.starts_with("Out of memory"))
        fail("the guest ran out of its " + std::to_string(options.memory_mib) + " MiB; raise guest_memory");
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
