"""Have `tosa_verify` judge the user's outputs by the specification's accuracy rules, many in one sandbox."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from orchestrator.axes.tosa import accuracy, serializing
from orchestrator.axes.tosa.commands import Reply, run_each
from orchestrator.axes.tosa.programs import Program
from orchestrator.axes.tosa.reference import ReferenceModel, description_of
from orchestrator.axes.tosa.tensors import Array

_NOT_COMPLIANT = 2
_FINDING = re.compile(r"^\[Verifier](?:\[\w+])? *(.+)", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Check:
    """The user's output for a model of one operator, and the rule that it must meet."""

    program: Program
    inputs: Sequence[Array]
    output: Array
    rule: accuracy.Rule


@dataclass(frozen=True)
class Ruling:
    #: This is None if the tools could not apply the rule.
    complies: bool | None
    said: str = ""


def verify(reference: ReferenceModel, checks: Sequence[Check]) -> list[Ruling]:
    if not checks:
        return []
    batch_command, batch = serializing.for_small_models(
        [each.program for each in checks], reference.toolchain
    )
    files, commands = {serializing.BATCH: batch}, [batch_command]
    for number, check in enumerate(checks):
        files |= _files(check, number)
        commands.append(_command(reference, check, number))
    ask = partial(reference.ask, files=files, in_workspace=reference.toolchain.in_workspace)
    return [_ruling(reply) for reply in run_each(commands, ask)[1:]]


def _files(check: Check, number: int) -> dict[str, bytes]:
    program = check.program
    inputs = {
        f"{number}-input-{index}.npy": tensor.file_of(check.inputs[index])
        for index, tensor in enumerate(program.inputs)
    }
    description = description_of(program, number, list(inputs)) | {
        "test_requirements": {"bounds_file_required": accuracy.needs_bounds(check.rule)},
        "meta": {"compliance": {"version": "1.0", "tensors": {program.output_names[0]: check.rule}}},
    }
    return inputs | {
        f"{number}.mlir": program.model.content,
        f"{number}.json": json.dumps(description).encode(),
        f"{number}-yours.npy": program.outputs[0].file_of(check.output),
    }


def _command(reference: ReferenceModel, check: Check, number: int) -> str:
    assert reference.toolchain.reference
    description = f'--test_desc "$given/{number}.json"'
    verifying = (
        f"{shlex.quote(reference.toolchain.reference.verifier)} {description} "
        f'--imp_result_file "$given/{number}-yours.npy" --ref_result_file "$given/{number}-0.npy"'
    )
    if accuracy.needs_bounds(check.rule):
        verifying += f' --bnd_result_file "$given/bounds_{number}-0.npy"'
    serialize = serializing.for_one_model(check.program, number, reference.toolchain)
    # The rules are stated against a result that is computed in 64 bits.
    evaluate = f'{reference.command} --precise_mode 1 {description} --output_dir "$given"'
    return f"{{ {serialize}; }} && {evaluate} || exit 1; {verifying}"


def _ruling(reply: Reply) -> Ruling:
    findings = " ".join(_FINDING.findall(reply.stderr)[:2])
    if reply.status == 0 and "Pass - compliant" in reply.stdout:
        return Ruling(complies=True)
    if reply.status == _NOT_COMPLIANT and "non-compliant" in reply.stdout:
        return Ruling(complies=False, said=findings)
    return Ruling(complies=None, said=f"status {reply.status}: {findings or reply.first_line}")
