"""Propose a suite for a Go module."""

from __future__ import annotations

from orchestrator.axes.starting import Suite
from orchestrator.commands.init.sources import Sources

# `go test` would run its programs from a folder with a random name, and delete them.
_BUILD = """\
packages=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}' ./...)
for folder in $packages; do go test -c -o "$folder/matrix.test" "$folder"; done"""
_RUN = """\
status=0
for program in $(find . -name matrix.test | sort); do
  (cd "${program%/*}" && GOTOOLCHAIN=local go tool test2json -t -p "${program#./}" \\
    "$MATRIX_LAUNCHER" ./matrix.test -test.v=test2json "$@") | tee -a report.json || status=1
done
exit $status"""


def propose(sources: Sources) -> Suite | None:
    """Return a suite that runs each package's tests in its own folder, as `go test` does."""
    if not sources.at_top("go.mod"):
        return None
    keys = {"apt": ["ca-certificates", "golang-go"], "build": _BUILD, "run": _RUN, "junit": "report.json"}
    return Suite(name="go", found="Go", keys={**keys, "wrap": False})
