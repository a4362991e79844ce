"""The files of /proc and /sys describe the chip, by any path, to emulated and to native programs."""

import pytest

CPU = "/sys/devices/system/cpu/cpu0"
#: A folder to start in, a path, and what the file says on neoverse-v2.
FILES = [
    ("/", "/proc/cpuinfo", "CPU part\t: 0xd4f"),
    ("/proc", "cpuinfo", " sve2 "),
    ("/sys", "..//proc/self/../cpuinfo", " sve2 "),
    (".", "link", " sve2 "),
    ("/", f"{CPU}/regs/identification/midr_el1", "0x00000000410fd4f1"),
    ("/sys/devices", "system/cpu/cpu0/regs/identification/midr_el1", "0x00000000410fd4f1"),
    (CPU, "cache/index2/size", "2048K"),
    (CPU, "topology/thread_siblings_list", "0\n"),
]
READER = """
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
int main(int count, char **words) {
  static char text[512];
  struct stat facts;
  int folder = open(words[1], O_RDONLY);
  if (fstatat(folder, words[2], &facts, 0) || faccessat(folder, words[2], R_OK, 0)) return 1;
  write(1, text, read(openat(folder, words[2], O_RDONLY), text, sizeof text));
}
"""


@pytest.fixture(scope="module")
def printed(machine_of):
    lines = ["$CC reader.c -o reader; ln -s /proc/cpuinfo link; $launch -neoverse-v2 -- sh -c '"]
    for number, (folder, path, _) in enumerate(FILES):
        lines.append(f"echo; echo == emulated {number}; ./reader {folder} {path}")
        lines.append(f"echo; echo == native {number}; (cd {folder}; head -c 512 {path})")
    lines += ["echo; echo == others; ./reader /proc version; cat /proc/version'", "echo == left; ls /dev/shm"]
    return machine_of("arm64").sections("\n".join(lines), {"reader.c": READER})


@pytest.mark.parametrize("reader", ["emulated", "native"])
@pytest.mark.parametrize("number", range(len(FILES)))
def test_a_file_describes_the_chip(printed, reader, number):
    assert FILES[number][2] in printed[f"{reader} {number}"]


def test_other_files_are_the_hosts_and_nothing_is_left_behind(printed):
    assert printed["others"].count("Linux version") == 2
    assert not printed["left"].strip()
