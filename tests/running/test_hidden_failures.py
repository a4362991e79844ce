"""The failures that `sh -e` passes over end a command too, and nothing else about the command changes."""

import subprocess

import pytest

from orchestrator.runtimes import shell
from tests.needs import unpacked_busybox

# `no` is a program that fails with 1, as a test does. Plain `sh -e` takes each of these to its end.
HIDDEN = [
    "no && echo tests\necho end",
    "true && no && echo tests; echo end",
    "no &&\n  echo tests # it's skipped\n\n# a comment\necho end",
    "! true\necho end",
    "! test -d .\necho end",
    "[ -d . ] && no && echo tests\necho end",
    "[ -f absent ] || no && echo tests\necho end",
    "[ -f absent ] && true\ncd absent && echo tests\necho end",
    "[ -f absent ] && true\nfalse && echo tests\necho end",
    "if [ -f absent ]; then true; else no && echo tests; fi\necho end",
    "if true; then no && echo tests; echo end; fi",
    "for program in no true; do $program && echo tests; done; echo end",
    "f() { no && echo tests; echo end; }; f",
    "(no && echo tests\necho end)",
    "case a in a) no && echo tests # why\necho end;; esac",
    "no <<E && echo tests\na; b\nE\necho end",
    "for n in 1 2; do no && break; done\necho end",
]
# These end as they do under plain `sh -e`, and print the same.
UNCHANGED = [
    "[ -f absent ] && no\n\n# a comment\necho end",
    "test -f absent && no; echo $?",
    '[ "$(uname)" = none ] && no\necho end',
    "[ -d . ] && [ -f absent ] && no\necho end",
    "for f in a b; do [ -f $f ] && no; done\necho end",
    "if true; then\n  [ -f absent ] && no\nfi\necho end",
    "[ -f absent ] && no",
    "[ -f absent ]; echo end && true",
    "no && true || echo handled; ! no; echo end",
    "if no && true; then no; else echo $?; fi; while no && true; do no; done; echo end",
    "f() { no && true; echo $?; no; }; f || echo handled; if f; then no; fi",
    "set +e; no && true; echo $?; set -e; echo end",
    "for try in no true; do $try && break; echo again; done; no && exit 1; echo end",
    "no || case a in\n a) # first\n  # second\n  echo arm && true;;\n b) no;; esac",
    "no || x=$( # why\n echo a && true); echo $x; no || (\n # why\n echo b)",
    '(echo a \\\n b \\; c\\ #d && true\n echo ${#1} $# "$@")',
    "echo 'a; b &&\nc' \"d;\n# e\" ${x:-f;g} `echo h; echo i` # j; k\necho end",
    "for n in 1; do cat <<-E && cat <<'F'\n\ta; $n\n\tE\nb && c\nF\ndone",
    "true &&\n echo a |\n cat\nsleep 0 &\nwait; echo end",
    "set -u; test() { echo mine; }; test && true; exit 3; echo end",
    "trap 'echo trapped >&2' EXIT; true && no; echo end",
]


@pytest.fixture(scope="module", params=["dash", "bash --posix", "busybox sh"])
def run(request, tmp_path_factory):
    """Runs a text as we do, or as plain `sh -e` does."""
    folder = tmp_path_factory.mktemp("shell")
    (folder / "no").write_text("#!/bin/sh\nexit 1\n")
    (folder / "no").chmod(0o755)
    program = request.param
    if program == "busybox sh":
        program = f"{unpacked_busybox(folder)} sh"

    def run_text(text, *, plain=False):
        line = f"{program} -ec \"$1\" sh 'a b' c" if plain else shell.invocation(text, ["a b", "c"])
        command = ["sh", "-c", f"PATH=.:$PATH proofmatrix_shell='{program}'; {line}", "sh", text]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    return run_text


@pytest.mark.parametrize("text", HIDDEN)
def test_a_hidden_failure_ends_the_command(run, text):
    assert run(text, plain=True).returncode == 0
    done = run(text)
    assert done.returncode != 0
    assert done.stdout == ""
    assert "`if PART; then ...; fi`" in done.stderr


@pytest.mark.parametrize("text", UNCHANGED)
def test_anything_else_runs_as_it_is_written(run, text):
    ours, plain = run(text), run(text, plain=True)
    assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout)
    assert ours.stderr.partition("proofmatrix: ")[0] == plain.stderr


@pytest.mark.parametrize("run", ["bash --posix"], indirect=True)
def test_an_image_whose_shell_is_bash_may_use_its_syntax(run):
    start = "words=(a # b\n c); for ((n = 0; n < 1; n++)); do echo ${words[@]}; done\n"
    assert run(f"{start}true && true\necho end").stdout == "a c\nend\n"
    assert run(f"{start}no && true\necho end").stdout == "a c\n"


@pytest.mark.parametrize(
    ("text", "has_pipe"),
    [
        ("a|b", True),
        ('echo "$(a |\n b)"', True),
        ("a || b >| c", False),
        ("a 'b|c' d\\|e $((1|2)) # f | g", False),
        ("case a in b|c) ;; esac", False),
    ],
)
def test_the_shell_finds_a_pipe(text, has_pipe):
    assert shell.has_pipe(text) == has_pipe
