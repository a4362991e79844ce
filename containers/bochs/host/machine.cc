// Configure and start Bochs, and route its hooks.
#include "machine.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "../protocol.h"
#include "files.h"

extern "C" int __real_main(int count, char **arguments);

static const unsigned SERIAL_DATA_PORT = 0x3f8;

// The largest that Bochs takes: its start-up time grows with the square of the number of blocks.
static const unsigned MEMORY_BLOCK_MIB = 8;

static std::string cpu_line()
{
    const Chip &chip = options.chip;
    std::string line = "cpu: model=" + chip.model + ", ips=" + std::to_string(TICKS_PER_SECOND) +
                       ", reset_on_triple_fault=0, ignore_bad_msrs=1";
    if (!chip.added.empty())
        line += ", add_features=\"" + chip.added + "\"";
    if (!chip.excluded.empty())
        line += ", exclude_features=\"" + chip.excluded + "\"";
    return line;
}

// Bochs's syntax cannot spell every path, but it can spell this one.
static std::string rom_path()
{
    int rom = open(tool_file("rom").c_str(), O_RDONLY);
    if (rom < 0)
        fail("cannot read " + tool_file("rom"));
    return path_of_descriptor(rom);
}

void run_machine()
{
    prepare_job();
    start_file_server();
    unsigned blocks = (physical_address_mib() + MEMORY_BLOCK_MIB - 1) / MEMORY_BLOCK_MIB;
    std::string memory = std::to_string(blocks * MEMORY_BLOCK_MIB);
    std::vector<std::string> words = {
        "bochs", "-q", "-f", "/dev/null",
        cpu_line(),
        "memory: guest=" + memory + ", host=" + memory + ", block_size=" + std::to_string(MEMORY_BLOCK_MIB * 1024),
        "romimage: file=" + rom_path(),
        "vgaromimage: file=/dev/null",
        "vga: extension=none, update_freq=1, realtime=0",
        "clock: sync=none, time0=utc",
        "plugin_ctrl: serial=0, parallel=0, speaker=0, biosdev=0, extfpuirq=0",
        "ata0: enabled=0", "ata1: enabled=0",
        "info: action=ignore", "error: action=ignore", "panic: action=fatal",
    };
    std::vector<char *> arguments;
    for (std::string &word : words)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);
    exit(__real_main(words.size(), arguments.data()));
}

void on_reset()
{
    static bool has_booted;
    if (has_booted)
        fail("the guest restarted before the command ended");
    has_booted = true;
    use_huge_pages();
    load_kernel();
    start_clock();
}

void on_port_write(unsigned port, unsigned value)
{
    if (port == SERIAL_DATA_PORT)
        receive_console(value);
    else if (port == CALL_PORT)
        serve_call();
}

// Some libraries choose their kernels by the model number.
Bit32u chip_signature()
{
    return std::stoul(options.chip.signature, nullptr, 16);
}

static Bit64u commands_system_call;

void on_system_call()
{
    count_system_call();
    Bit64u number = BX_CPU(0)->get_reg64(BX_64BIT_REG_RAX);
    auto argument = [](unsigned index) { return BX_CPU(0)->get_reg64(index); };
    follow_fault_handler(number, argument(BX_64BIT_REG_RDI));
    if (in_init())
        return;
    commands_system_call = number;
    if (number == SYS_execve)
        check_tunables(argument(BX_64BIT_REG_RDI), argument(BX_64BIT_REG_RDX));
    else if (number == SYS_execveat)
        check_tunables(argument(BX_64BIT_REG_RSI), argument(BX_64BIT_REG_R10));
}

// A reservation that /dev/shm refuses takes no room, so init cannot see it.
void on_system_call_return()
{
    if (commands_system_call == SYS_fallocate && Bit64s(BX_CPU(0)->get_reg64(BX_64BIT_REG_RAX)) == -ENOSPC)
        note_full_shared_memory();
}
