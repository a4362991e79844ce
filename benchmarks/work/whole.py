"""Run a command, and print what all its processes took together.

With `seconds` as the first argument that is their CPU time, and with `memory` the peak of their resident
megabytes. The second argument is the highest exit status that counts as a success.
"""

import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def resident_kilobytes(process: str) -> int:
    """Add up a process and its descendants. One that has just ended counts as nothing."""
    total = 0
    with suppress(OSError):
        total += int(Path(f"/proc/{process}/statm").read_text().split()[1]) * resource.getpagesize() // 1024
        for listing in Path(f"/proc/{process}/task").glob("*/children"):
            total += sum(map(resident_kilobytes, listing.read_text().split()))
    return total


what, worst_status, *command = sys.argv[1:]
peak = 0
with subprocess.Popen(command, stdout=sys.stderr) as running:
    while what == "memory" and running.poll() is None:
        peak = max(peak, resident_kilobytes(str(running.pid)))
        time.sleep(0.01)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(what, max(peak, usage.ru_maxrss) * 1024 / 1e6 if what == "memory" else usage.ru_utime + usage.ru_stime)
sys.exit(0 if 0 <= running.returncode <= int(worst_status) else running.returncode)
