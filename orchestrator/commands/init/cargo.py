"""A suite for a Rust package."""

from __future__ import annotations

from orchestrator.axes.starting import Suite
from orchestrator.commands.init.sources import Sources

_FOLDER = "matrix-build"
_COMPILE = "cargo test --release --no-run"
# Cargo names each test program after a hash, and says so in a line such as `Executable tests/a.rs (PATH)`.
_BUILD = f"""{_COMPILE}
rm -rf {_FOLDER} && mkdir {_FOLDER}
{_COMPILE} 2>&1 | sed -n 's/^ *Executable .*(\\(.*\\))$/\\1/p' | xargs cp -t {_FOLDER}"""
_RUN = f"""for program in {_FOLDER}/*; do
  "$program" "$@"
done"""


def propose(sources: Sources) -> Suite | None:
    """The test programs are built first, since `cargo test` would run the compiler under the emulator."""
    if not sources.at_top("Cargo.toml"):
        return None
    with_tests = [path for path in sources.named("*.rs") if "#[test]" in sources.text(path)]
    # Each file in `tests/` is a program of its own, and all the unit tests of a package are one more.
    programs = {path if path.parent.name == "tests" else None for path in with_tests}
    is_one_program = len(programs) == 1 and len(sources.named("Cargo.toml")) == 1
    return Suite(
        name="cargo",
        found="Cargo",
        keys={"apt": ["ca-certificates", "cargo"], "build": _BUILD, "run": _RUN},
        notes=['For a newer Rust than Debian\'s, set image = "rust" and take cargo out of apt.'],
        programs=[f"{_FOLDER}/*"] if is_one_program else [],
    )
