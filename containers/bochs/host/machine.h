// What the files that run inside Bochs share.
#pragma once

#include "launch.h"

#include "bochs.h"
#include "cpu/cpu.h"
#include "cpu/decoder/ia_opcodes.h"

// Bochs's ticks in a second. It is above Bochs's real speed, so that the guest's clock only ever has to catch up.
const Bit64u TICKS_PER_SECOND = 500'000'000;

// memory.cc
void use_huge_pages();
void write_physical(Bit64u address, const void *data, size_t size);
// Stops short at the first page that is not mapped.
std::string read_virtual(Bit64u address, size_t size);
void write_virtual(Bit64u address, const std::string &data);
Bit64u address_space();

// boot.cc
unsigned physical_address_mib();
void load_kernel();

// clock.cc
void start_clock();
void catch_up_clock();
void note_heartbeat();

// calls.cc
void prepare_job();
void serve_call();

// console.cc
void receive_console(char character);

// tally.cc
void start_counting();
bool in_init();
void count_system_call();
std::string histogram();

// illegal.cc
void follow_fault_handler(Bit64u system_call, int first_argument);
void on_death_by_sigill(const std::string &program);
void on_death_by_abort(const std::string &program);

// tunables.cc
void check_tunables(Bit64u program, Bit64u variables);

// names.cc
struct InstructionName {
    std::string mnemonic, isa_set;
};
InstructionName name_of(unsigned opcode, unsigned vector_length);
InstructionName name_of_bytes(const std::string &bytes, bool is_64_bit);
