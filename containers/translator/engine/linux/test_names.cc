// Follows which test is running, so that each block can name the test that first reached it.
// googletest, Go and Rust say so on standard output, and pytest in an environment variable.
#include "counts/test_lines.h"
#include "engine/linux/calls.h"
#include "engine/record.h"

static void set_test(std::string_view name)
{
    Locked locked;
    if (name != current_test())
        log_test(name);
}

static void notice_line(std::string_view line)
{
    constexpr std::string_view STARTS = "[ RUN      ] ", END_OF_COLOUR = "\033[m";
    if (u64 at = line.find(STARTS); at != line.npos) {
        line.remove_prefix(at + STARTS.size());
        take_prefix(line, END_OF_COLOUR);
        return set_test(line);
    }
    for (std::string_view ends : {"[       OK ] ", "[  FAILED  ] ", "[  SKIPPED ] "})
        if (line.find(ends) != line.npos)
            return set_test("");
}

// googletest flushes after each such line, so it is the last of its write.
void notice_output(int descriptor, const char *text, u64 size)
{
    constexpr u64 LONGEST_LINE = 1024;
    u64 start = size - std::min(size, LONGEST_LINE);
    Text copy;
    if (descriptor != STDOUT_FILENO || !guarded([&] { copy << std::string_view(text + start, size - start); }))
        return;
    std::string_view tail = copy.view();
    u64 name_size = 0;
    if (const char *name = ledger->mutant.reads_test_lines ? test_line_name(tail.begin(), tail.end(), &name_size) : nullptr)
        return set_test({name, name_size});
    if (!tail.ends_with('\n'))
        return;
    tail.remove_suffix(1);
    tail.remove_prefix(tail.rfind('\n') + 1);
    notice_line(tail);
}

void notice_variable(const char *name, const char *value)
{
    Text given_name, given_value;
    if (!read_string(given_name, name) || given_name.view() != "PYTEST_CURRENT_TEST" ||
        !read_string(given_value, value))
        return;
    std::string_view test = given_value.view();
    for (std::string_view phase : {" (setup)", " (call)", " (teardown)"})
        if (test.ends_with(phase))
            test.remove_suffix(phase.size());
    set_test(test);
}
