"""The `proofmatrix` command. Each subcommand is a module here, loaded only when it is called."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence

from orchestrator.cli.arguments import parse_arguments
from orchestrator.errors import ExitCode, ProofmatrixError
from orchestrator.support.text import inert, tolerate_any_character


def main(argv: Sequence[str] | None = None) -> int:
    tolerate_any_character()
    try:
        arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
        status = int(importlib.import_module(f"orchestrator.cli.{arguments.module}").main(arguments))
        sys.stdout.flush()
        return status
    except ProofmatrixError as error:
        print(inert(f"error: {error}"), file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED
    except BrokenPipeError:
        # The reader has had enough, as `head` does.
        _drop_output()
        return 141
    except OSError as error:
        print(inert(f"error: this machine failed: {error}"), file=sys.stderr)
        print("hint: check the free space and permissions", file=sys.stderr)
        _drop_output()
        return ExitCode.BROKEN


def _drop_output() -> None:
    """Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
