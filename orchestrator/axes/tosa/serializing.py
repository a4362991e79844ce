"""Write the commands that turn `$given/N.mlir` into `$given/N.tosa`, which the reference model reads."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from orchestrator.axes.tosa.programs import Program
from orchestrator.axes.tosa.toolchains import Toolchain

BATCH = "batch.mlir"
_LARGEST_IN_A_BATCH = 256 << 10
_QUIET = "-mlir-disable-threading -mlir-print-op-on-diagnostic=false -emit-bytecode -o /dev/null"


def for_small_models(programs: Sequence[Program], toolchain: Toolchain) -> tuple[str, bytes]:
    """Return a command that serializes all the small text models at once, and the content of its `BATCH`.

    Starting the serializer takes longer than running a small model. Its output file is an option of the pass,
    so each chunk carries a pipeline of its own, in the form of MLIR's crash reproducers.
    """
    assert toolchain.reference
    marker = f"// proofmatrix_{os.urandom(8).hex()}_split"
    chunks = [
        program.model.content + _pipeline(number).encode()
        for number, program in enumerate(programs)
        if program.model.is_text and len(program.model.content) <= _LARGEST_IN_A_BATCH
    ]
    if len(chunks) < 2 or toolchain.reference.serializer != toolchain.program:
        return ":", b""
    words = shlex.join([toolchain.program, BATCH, f"-split-input-file={marker}", "-run-reproducer"])
    return f'cd "$given" && {words} {_QUIET}', f"{marker}\n".encode().join(chunks)


def for_one_model(program: Program, number: int, toolchain: Toolchain) -> str:
    """Return a command that serializes the model unless the batch has. It reports what went wrong."""
    assert toolchain.reference
    serializer, source, first_step = toolchain.reference.serializer, f'"$given/{number}.mlir"', ""
    if program.model.is_flatbuffer:
        # It is written again so that its tensors get the names that we know.
        source = f"/dev/null -tosa-deserialize=tosa-flatbuffer-filename={source}"
    elif serializer != toolchain.program:
        # The generic form differs least between releases.
        constants = " -tosa-arith-const-to-tosa-const" * ("arith.constant" in program.answer.ops)
        generic = f'"$given/{number}.generic"'
        printing = f"-mlir-print-op-generic -o {generic}"
        first_step = f"{shlex.quote(toolchain.program)} {source}{constants} {printing} && "
        source = generic
    flatbuffer = f'"$given/{number}.tosa"'
    writing = f"{shlex.quote(serializer)} {source} -tosa-serialize=tosa-flatbuffer-filename={flatbuffer}"
    return f"[ -s {flatbuffer} ] || {{ {first_step}{writing} {_QUIET}; }}"


def _pipeline(number: int) -> str:
    pipeline = f"builtin.module(tosa-serialize{{tosa-flatbuffer-filename={number}.tosa}})"
    return f'\n{{-# external_resources: {{mlir_reproducer: {{pipeline: "{pipeline}"}}}} #-}}\n'
