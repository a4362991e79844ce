"""Do what a test runner mostly does, with strings, dictionaries and calls, and print the seconds."""

import time

start = time.monotonic()
counts: dict[str, int] = {}
for number in range(200_000):
    key = f"case-{number * 7919 % 1000}"
    counts[key] = counts.get(key, 0) + len(key.split("-"))
print(time.monotonic() - start)
