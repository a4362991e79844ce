"""Propose a suite for a Rust package or workspace."""

from __future__ import annotations

import re

from orchestrator.axes.starting import OLD_RUST, Suite
from orchestrator.commands.init.sources import Sources, table_in

_MANIFEST = "Cargo.toml"
_EVERY_TARGET = "target.'cfg(all())'"
# rustc discards a function that nothing calls, or that it has inlined everywhere. So does LTO.
# Debug information shows what it has inlined.
_TEST = """\
cargo test --release --workspace --tests --config 'profile.release.lto="off"' \\
  --config profile.release.strip=false --config profile.release.debug=1 \\
  --config "{table}.rustflags=['-Clink-dead-code']" """
_RUN = f"""\\
  --config "{_EVERY_TARGET}.runner='$MATRIX_LAUNCHER'" --offline --no-fail-fast "$@" 2>&1 | tee report.txt"""
#: Debian 13's package `cargo` is Rust 1.85. Its package `cargo-web` follows the new releases.
_DEBIANS_MINOR_VERSION = 85
_MINOR_VERSION = re.compile(r"""\brust-version\s*=\s*["']1\.(\d{1,9})""")


def propose(sources: Sources) -> Suite | None:
    """Return a suite in which Cargo runs natively, and starts each test program through the launcher."""
    if not sources.at_top(_MANIFEST):
        return None
    test = _TEST.format(table=_table_for_flags(sources))
    keys = {"apt": ["ca-certificates", "cargo"], "build": f"{test}--no-run", "run": test + _RUN}
    suite = Suite(
        name="cargo",
        found="Cargo",
        keys={**keys, "wrap": False, "junit": "report.txt"},
        notes=[OLD_RUST],
    )
    return suite.with_newer_rust() if _needs_newer_rust(sources) else suite


def _table_for_flags(sources: Sources) -> str:
    """Return where a flag adds to the project's own. Cargo ignores those of `build` if a target has any."""
    config = sources.toml(".cargo/config.toml") or {}
    targets = table_in(config, "target")
    if any("rustflags" in table_in(targets, name) for name in targets):
        return _EVERY_TARGET
    return "build"


def _needs_newer_rust(sources: Sources) -> bool:
    manifests = "\n".join(map(sources.text, sources.named(_MANIFEST)))
    return any(int(minor) > _DEBIANS_MINOR_VERSION for minor in _MINOR_VERSION.findall(manifests))
