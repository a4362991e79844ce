"""Print what real dispatchers make of the chip. This runs on the chip, among its own packages."""

import ctypes
import platform
import re
import subprocess

import archspec.cpu


def answer(pattern, *command):
    """Return what the pattern's group finds in the command's output, or a dash."""
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    found = re.search(pattern, done.stdout + done.stderr)
    return found[1] if found else "-"


root = "/opt/proofmatrix/sysroot/usr"
libraries = f"{root}/lib/{platform.machine()}-linux-gnu"
openblas = ctypes.CDLL(f"{libraries}/openblas-serial/libopenblas.so.0")
openblas.openblas_get_corename.restype = ctypes.c_char_p
blis = ctypes.CDLL(f"{libraries}/blis-serial/libblis.so.4")
blis.bli_arch_string.restype = ctypes.c_char_p
blis.bli_init()
gcc = [f"{root}/bin/aarch64-linux-gnu-cpp-14", "-mcpu=native", "-###", "/dev/null"]
print(
    openblas.openblas_get_corename().decode().lower(),
    blis.bli_arch_string(blis.bli_arch_query_id()).decode(),
    archspec.cpu.host().name,
    answer(r"Microarchitectures:\s+\d+x (.*)", "cpu-info"),
    answer(r"Model name: +(.*)", f"{root}/bin/lscpu"),
    answer(r'"-mcpu=([\w-]+)', *gcc) if platform.machine() == "aarch64" else "-",
    sep=" | ",
)
