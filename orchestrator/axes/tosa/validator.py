"""Ask the real tool about many models and targets at once.

Starting the tool costs far more than a small model does, so text models go through it as chunks of one file.
After each stands a chunk that cannot be parsed, whose error tells whose the errors before it are.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from orchestrator.axes.tosa.answers import Answer, Diagnostic
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.toolchains import Toolchain
from orchestrator.errors import BrokenError
from orchestrator.model import Ask

Questions = Mapping[Target, Sequence[Model]]
Answers = Mapping[tuple[Model, Target], Answer]
CRASH_HINT = "try another toolchain; or, for status 137, more memory"

_BATCH_BYTES = 8 << 20
_PRINTING = (
    "-mlir-print-op-generic -mlir-print-op-on-diagnostic=false -mlir-elide-elementsattrs-if-larger=16 "
    "-mlir-elide-resource-strings-if-larger=16 -mlir-disable-threading"
)
_ERROR = re.compile(r"^(?:(?P<file>\S[^\n]*?):(?P<line>\d+)(?::\d+)?: )?error: (?P<message>.*)", re.MULTILINE)
_KNOWN = re.compile(r"supported extensions are: (.*)")


class NoValidator(Exception):
    """The program did not answer as a validator does. `missing` where it could not be started at all."""

    def __init__(self, said: str, *, missing: bool) -> None:
        super().__init__(said)
        self.missing = missing


class Crash(Diagnostic):
    """A signal killed the tool before it had said anything of the model."""


@dataclass(frozen=True)
class _Call:
    file: str
    models: Sequence[Model]
    target: Target


class Validator:
    def __init__(self, toolchain: Toolchain, ask: Ask) -> None:
        self._toolchain, self._ask = toolchain, ask
        # No model can hold it, and so none can forge the answer for another.
        self._mark = f"proofmatrix_{os.urandom(8).hex()}"
        self._split = f"// {self._mark}_split"
        #: The extensions that the tool knows, once it has been asked anything.
        self.known: frozenset[str] = frozenset()

    def validate(self, *questions: Questions) -> Answers:
        asked: dict[Target, list[Model]] = {}
        for target, models in (item for question in questions for item in question.items()):
            asked.setdefault(target, []).extend(models)
        answers = self._round([(batch, t) for t, models in asked.items() for batch in _batches(models)])
        # A model that crashes the tool takes the rest of its batch along.
        if lost := [([m], t) for t, models in asked.items() for m in models if (m, t) not in answers]:
            answers |= self._round(lost)
        return answers

    def _round(self, batches: Sequence[tuple[list[Model], Target]]) -> dict[tuple[Model, Target], Answer]:
        names = {models: f"{n}.mlir" for n, models in enumerate(dict.fromkeys(tuple(b) for b, _ in batches))}
        calls = [_Call(names[tuple(models)], models, target) for models, target in batches]
        program = shlex.quote(self._toolchain.program)
        commands = [f"{program} -tosa-attach-target=extensions=bogus /dev/null", *map(self._command, calls)]
        files = {name: self._content(models) for models, name in names.items()}
        first, *results = self._run(commands, files)
        self._learn_extensions(*first)
        return {
            (model, call.target): answer
            for call, result in zip(calls, results, strict=True)
            for model, answer in self._answers(call, *result)
        }

    def _run(self, commands: Sequence[str], files: Mapping[str, bytes]) -> list[tuple[str, str, int]]:
        """The output, the complaints and the status of each. The user's image need have only a shell."""
        mark = f"\n{self._mark}_next\n"
        script = "\n".join(
            f"""{{ said=$({command} 2>&1 >&3); }} 3>&1; printf '{mark}%s{mark}%s{mark}' "$said" $?"""
            for command in commands
        )
        *parts, rest = self._ask(script, files, in_workspace=self._toolchain.in_workspace).split(mark)
        if len(parts) != 3 * len(commands):
            cause = f"the validator's answers were cut short: {rest.strip()[-200:] or 'it was killed'}"
            raise BrokenError(cause, "see that the engine has memory and disk to spare")
        return list(zip(parts[::3], parts[1::3], map(int, parts[2::3]), strict=True))

    def _learn_extensions(self, printed: str, said: str, status: int) -> None:
        if not (found := _KNOWN.search(said + printed)):
            first_line = (said + printed).strip().partition("\n")[0][:200]
            raise NoValidator(first_line or f"nothing, with status {status}", missing=status in (126, 127))
        self.known = frozenset(re.findall(r"\w+", found[1]))

    def _command(self, call: _Call) -> str:
        source = f'"$given/{call.file}"'
        if call.models[0].is_flatbuffer:
            source = f"/dev/null -tosa-deserialize=tosa-flatbuffer-filename={source}"
        elif len(call.models) > 1:
            marker = shlex.quote(self._split)
            source += f" -split-input-file={marker} -output-split-marker={marker}"
        # In this order, or the validation would be against a default target.
        passes = (
            f"-tosa-attach-target={shlex.quote(call.target.options)} -tosa-validate=strict-op-spec-alignment"
        )
        return f"{shlex.quote(self._toolchain.program)} {source} {passes} {_PRINTING}"

    def _content(self, models: Sequence[Model]) -> bytes:
        if len(models) == 1:
            return models[0].content
        end = f"\n{self._split}\n{self._mark}_end\n{self._split}\n".encode()
        return b"".join(model.content + end for model in models)

    def _answers(self, call: _Call, printed: str, said: str, status: int) -> Iterator[tuple[Model, Answer]]:
        if len(call.models) == 1:
            model = call.models[0]
            errors = _errors(said, model, call.file, 0)
            if status and not errors:
                ending = said.strip().partition("\n")[0][:200]
                kind = Crash if status > 128 else Diagnostic
                errors = (kind(model.name, f"the validator stopped with status {status}: {ending}"),)
            yield model, Answer(errors, printed)
            return
        complaints = re.split(rf"^.*error: .*{self._mark}_end.*$", said, flags=re.MULTILINE)[:-1]
        if len(complaints) != len(call.models) or status != 1:
            return
        lines_before = 0
        for model, output, complaint in zip(
            call.models, printed.split(self._split)[::2], complaints, strict=False
        ):
            yield model, Answer(_errors(complaint, model, call.file, lines_before), output)
            lines_before += model.content.count(b"\n") + 4


def first_crash(answers: Answers) -> Crash | None:
    errors = (error for answer in answers.values() for error in answer.errors)
    return next((error for error in errors if isinstance(error, Crash)), None)


def _errors(said: str, model: Model, file: str, lines_before: int) -> tuple[Diagnostic, ...]:
    def place(found: re.Match[str]) -> str:
        line = int(found["line"] or 0) - lines_before
        if line > 0 and found["file"].endswith(f"/{file}"):
            return f"{model.file}:{line + model.first_line - 1}"
        # The model's own loc() attributes point at whatever it was made from.
        own = found["file"] and found["file"] != "<unknown>" and not found["file"].endswith(f"/{file}")
        return f"{model.name} (from {found['file']}:{found['line']})" if own else model.name

    return tuple(Diagnostic(place(found), found["message"].strip()) for found in _ERROR.finditer(said))


def _batches(models: Sequence[Model]) -> list[list[Model]]:
    batches = [[model] for model in models if not model.is_text]
    room = 0
    for model in (model for model in models if model.is_text):
        if len(model.content) >= room:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(model)
        room -= len(model.content)
    return batches
