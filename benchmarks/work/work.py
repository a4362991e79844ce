"""Time the work that the arguments name: `python`, which is the default, and `zlib`."""

import sys
import time
import zlib


def python() -> None:
    """Do what a test runner mostly does, with strings, dictionaries and calls."""
    counts: dict[str, int] = {}
    for number in range(200_000):
        key = f"case-{number * 7919 % 1000}"
        counts[key] = counts.get(key, 0) + len(key.split("-"))


def compress() -> None:
    """Compress and expand the start of Python's own program."""
    with open(sys.executable, "rb") as program:  # noqa: PTH123
        data = program.read(2 << 20)
    assert zlib.decompress(zlib.compress(data)) == data


for name in sys.argv[1:] or ["python"]:
    start = time.process_time()
    {"python": python, "zlib": compress}[name]()
    print(name, time.process_time() - start)
