// Notice a program that starts without the launch's GLIBC_TUNABLES: its C library then adds vector code to the counts.
#include "machine.h"

#include <cstring>
#include <optional>

static const std::string PREFIX = "GLIBC_TUNABLES=";

// Returns nothing where the guest has not paged the memory in yet.
static std::optional<Bit64u> read_pointer(Bit64u address)
{
    std::string bytes = read_virtual(address, sizeof(Bit64u));
    Bit64u pointer;
    if (bytes.size() < sizeof pointer)
        return {};
    memcpy(&pointer, bytes.data(), sizeof pointer);
    return pointer;
}

// Returns "dropped" or "changed", or null if the new program gets the setting as it is.
static const char *fate_of(const std::string &setting, Bit64u variables)
{
    for (Bit64u entry = variables; variables; entry += sizeof entry) {
        std::optional<Bit64u> pointer = read_pointer(entry);
        if (!pointer || !*pointer)
            break;
        std::string text = read_virtual(*pointer, setting.size() + 1);
        if (text.starts_with(PREFIX))
            return text == setting + '\0' ? nullptr : "changed";
    }
    return "dropped";
}

void check_tunables(Bit64u program, Bit64u variables)
{
    static const char *const value = getenv("GLIBC_TUNABLES");
    if (const char *fate = value ? fate_of(PREFIX + value, variables) : nullptr)
        report_quietly("glibc-exceptions.txt", fate + (" " + std::string(read_virtual(program, 256).c_str())) + "\n");
}
