"""Run cppcheck on C and C++ files, and ESLint on JavaScript files, apart from those in .ci/unlinted.txt.

That list holds the files of the first release. It is a list, and not a question to git, since CI may have a
clone with no history.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

from scripts import debian_packages

_ROOT = Path(__file__).resolve().parent.parent
_CPPCHECK = (
    *("cppcheck", "--quiet", "--error-exitcode=1", "--inline-suppr"),
    "--enable=warning,performance,portability",
)
_ESLINT = ("npx", "--yes", "eslint@9", "--no-config-lookup")
_ESLINT_RULES = ("no-unused-vars", "no-unreachable", "no-dupe-keys", "no-const-assign", "no-var", "eqeqeq")


def main() -> int:
    unlinted = (_ROOT / ".ci/unlinted.txt").read_text().splitlines()
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    paths = subprocess.check_output(listing, cwd=_ROOT, text=True).split("\0")
    paths = [path for path in paths if path not in unlinted and (_ROOT / path).is_file()]
    # A new file may include an older header, whose findings are left out too.
    cppcheck = [*_CPPCHECK, *(f"--suppress=*:{path}" for path in unlinted)]
    eslint = [*_ESLINT, *(f"--rule={rule}: error" for rule in _ESLINT_RULES)]
    statuses = [
        _lint(cppcheck, "cppcheck", [path for path in paths if path.endswith(".c")]),
        _lint(
            [*cppcheck, "--language=c++"],
            "cppcheck",
            [path for path in paths if path.endswith((".cc", ".cpp", ".h", ".hpp"))],
        ),
        _lint(eslint, "npm", [path for path in paths if path.endswith((".js", ".mjs"))]),
    ]
    return int(any(statuses))


def _lint(command: list[str], package: str, paths: list[str]) -> int:
    if not paths:
        return 0
    if not shutil.which(command[0]) and not (
        debian_packages.can_install() and debian_packages.install(package)
    ):
        sys.exit(f"error: {command[0]} is not installed\nhint: install the package {package}")
    return subprocess.run([*command, *paths], cwd=_ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
