"""Run the `proofmatrix` command. Each subcommand is a module here, which is loaded only when it is called."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence

from orchestrator.cli.arguments import parse_arguments
from orchestrator.errors import BrokenError, ExitCode, ProofmatrixError, require_posix
from orchestrator.support.text import inert, tolerate_any_character


def main(argv: Sequence[str] | None = None) -> int:
    tolerate_any_character()
    is_verbose = False
    try:
        arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
        if is_verbose := arguments.verbose:
            importlib.import_module("orchestrator.support.verbose").turn_on()
        require_posix()
        status = int(importlib.import_module(f"orchestrator.cli.{arguments.module}").main(arguments))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED
    except BrokenPipeError:
        # The reader closed the pipe, as `head` does.
        _drop_output()
        return 141
    except Exception as error:
        return _report(error, is_verbose=is_verbose)


def _report(error: Exception, *, is_verbose: bool) -> ExitCode:
    explained = _explained(error)
    if is_verbose and isinstance(explained, BrokenError):
        import traceback

        print(inert("".join(traceback.format_exception(error))), file=sys.stderr)
    print(inert(f"error: {explained}"), file=sys.stderr)
    if isinstance(error, OSError):
        _drop_output()
    return explained.exit_code


def _explained(error: Exception) -> ProofmatrixError:
    if isinstance(error, ProofmatrixError):
        return error
    if isinstance(error, OSError):
        return BrokenError(
            f"an operation on this machine failed: {error}",
            "check the free disk space and the file permissions",
        )
    hint = (
        "this is a bug in proofmatrix; run the command again with -v, and report the traceback that it shows"
    )
    return BrokenError(f"proofmatrix failed unexpectedly: {type(error).__name__}: {error}", hint)


def _drop_output() -> None:
    """Discard further output. Otherwise Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
