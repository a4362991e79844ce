"""Print what several dispatchers make of this processor."""

import ctypes
import json
import re
import subprocess

import archspec.cpu


def output_of(command):
    return subprocess.run(command, shell=True, check=True, text=True, capture_output=True).stdout


def text_from(function, *arguments):
    function.restype = ctypes.c_char_p
    return function(*arguments).decode()


gcc = output_of("gcc -march=native -### -E - 2>&1 </dev/null")
blis = ctypes.CDLL("libblis.so.4")
blis.bli_init()
cores, core_name = re.search(r"Microarchitectures:\s+(\d+)x (.*)", output_of("cpu-info")).groups()
caches = json.loads(output_of("lscpu --json --bytes --caches"))["caches"]
answers = {
    "choices": [
        re.search(r'"-march=([\w-]+)"', gcc)[1],
        archspec.cpu.host().name,
        text_from(ctypes.CDLL("libopenblas.so.0").openblas_get_corename),
        text_from(blis.bli_arch_string, blis.bli_arch_query_id()),
        core_name.replace(" ", ""),
    ],
    "gcc_has_avx2": " -mavx2 " in gcc,
    "cpuinfo_cores": int(cores),
    "lscpu": {row["field"]: row["data"] for row in json.loads(output_of("lscpu --json"))["lscpu"]},
    "caches": {row["name"].lower(): [int(row["one-size"]) // 1024, row["ways"]] for row in caches},
    "glibc_sizes": [int(output_of(f"getconf {name}CACHE_SIZE")) // 1024 for name in ("LEVEL1_D", "LEVEL2_")],
}
print(json.dumps(answers))
