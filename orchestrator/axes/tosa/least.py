"""The least targets that accept models: add what the tool's refusals name, until it refuses no more."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.axes.abilities import Findings, ScanContext
from orchestrator.axes.tosa import toolchains
from orchestrator.axes.tosa.answers import Answer
from orchestrator.axes.tosa.controls import Controls
from orchestrator.axes.tosa.models import Model, models_in
from orchestrator.axes.tosa.targets import PROFILES, VERSIONS, Target, rules
from orchestrator.axes.tosa.validator import CRASH_HINT, NoValidator, Questions, Validator, first_crash
from orchestrator.errors import BrokenError, UsageError
from orchestrator.model import Image

_SMALLEST = [Target(VERSIONS[0], frozenset([profile])) for profile in PROFILES]


def scan(files: Sequence[Path], context: ScanContext) -> Findings:
    stated = context.options.get("toolchain")
    toolchain = toolchains.find(toolchains.parse(stated) if stated else None, context.site)
    if toolchain.is_the_users and not context.site.in_container:
        toolchain = replace(toolchain, program=str(Path(toolchain.program).absolute()))
    models = [model for path in dict.fromkeys(files) for model in models_in(path, str(path))]
    ask = context.asker(Image(base="debian:trixie-slim", tools=toolchain.tools))
    try:
        search = _Search(Validator(toolchain, ask), toolchain.name, models)
        each = {model: search.least([model]) for model in models}
        together = search.least(models)
    except NoValidator as error:
        elsewhere = error.missing and context.site.in_container
        hint = "for a program of this machine, add --runtime host" if elsewhere else "name an mlir-opt"
        raise UsageError(f"{toolchain.name} is no TOSA validator: it said {error}", hint) from None
    lines = [f"{model.name}: {' or '.join(found)}" for model, found in each.items()]
    lines += [f"all: {' or '.join(together)}"] * (len(models) > 1)
    rows = [
        {"model": model.name, "target": found[0], "alternatives": found[1:]} for model, found in each.items()
    ]
    return Findings(
        "\n".join([*lines, "", f"confirmed by {toolchain.name}", f'tosa = ["{together[0]}"]']),
        {"target": together[0], "alternatives": together[1:], "models": rows, "toolchain": toolchain.name},
    )


class _Search:
    def __init__(self, validator: Validator, toolchain: str, models: Sequence[Model]) -> None:
        self._validator, self._toolchain, self._models = validator, toolchain, models
        self._answers: dict[tuple[Model, Target], Answer] = {}
        controls = Controls(_SMALLEST[0])
        self._validate(dict.fromkeys(_SMALLEST, models), controls.questions)
        if fault := controls.fault(self._answers):
            raise UsageError(f"{toolchain} {fault}", f'try --toolchain "{toolchains.DEFAULT}"')

    def _validate(self, *questions: Questions) -> None:
        answers = self._validator.validate(*questions)
        if crash := first_crash(answers):
            raise BrokenError(f"{self._toolchain} crashed on {crash}", CRASH_HINT)
        self._answers |= answers

    def least(self, models: Sequence[Model]) -> list[str]:
        """Every accepting target from which nothing can be taken, the plainest first."""
        accepting: list[Target] = []
        tried, candidates = set(_SMALLEST), _SMALLEST
        while candidates:
            if new := [target for target in candidates if (models[0], target) not in self._answers]:
                self._validate(dict.fromkeys(new, self._models))
            refusals = {target: self._first_refusal(models, target) for target in candidates}
            accepting += [target for target, refusal in refusals.items() if not refusal]
            grown = {
                g for target, refusal in refusals.items() if refusal for g in self._grown(target, refusal)
            }
            candidates = [
                target for target in grown - tried if not any(_within(a, target) for a in accepting)
            ]
            tried |= grown
        if not accepting:
            last = next(filter(None, refusals.values()))
            raise UsageError(
                f"no target accepts it: {last.errors[0]}", "lower that op to types that TOSA has"
            )
        least = [t for t in accepting if not any(other != t and _within(other, t) for other in accepting)]
        return [str(target) for target in sorted(least, key=_size)]

    def _first_refusal(self, models: Sequence[Model], target: Target) -> Answer | None:
        for model in models:
            answer = self._answers[model, target]
            if answer.refused_for_target:
                return answer
            if answer.errors:
                hint = toolchains.hint_for_unreadable(self._toolchain, answer.errors[0].message)
                cause = f"{self._toolchain} cannot read {answer.errors[0]}"
                raise UsageError(cause, hint.replace("toolchain = ", "--toolchain "))
            if doubt := answer.doubt(target):
                raise UsageError(f"{model.name}: {doubt}", "scan a model that is wholly TOSA")
        return None

    def _grown(self, target: Target, refusal: Answer) -> Iterator[Target]:
        """The targets that have one more of the things that the refusal names."""
        message = refusal.errors[0].message
        named = set(re.findall(r"\w+", " ".join(re.findall(r"\[(.*?)]", message))))
        if "compile time resolvable" in message:
            named.add("dynamic")
        for profile in (profile for profile in PROFILES if f"pro_{profile.lower()}" in named):
            yield replace(target, profiles=target.profiles | {profile})
        for extension in named & rules().keys() & self._validator.known:
            yield replace(target, extensions=target.extensions | {extension}).completed()
        if "version" in message:
            yield replace(target, version=VERSIONS[-1])
        if "level check" in message:
            yield replace(target, no_level=True)


def _within(small: Target, large: Target) -> bool:
    return (
        VERSIONS.index(small.version) <= VERSIONS.index(large.version)
        and small.profiles <= large.profiles
        and small.extensions <= large.extensions
        and small.no_level <= large.no_level
    )


def _size(target: Target) -> tuple[int, bool, int, bool, str]:
    parts = len(target.profiles) + len(target.extensions)
    return VERSIONS.index(target.version), target.no_level, parts, "FP" in target.profiles, str(target)
