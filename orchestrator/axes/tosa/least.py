"""Find the smallest targets that accept some models, by adding what the refusals name until none is left."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import replace

from orchestrator.axes.tosa import hints, toolchains
from orchestrator.axes.tosa.answers import Answer
from orchestrator.axes.tosa.controls import Controls
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.signatures import with_signatures_checked
from orchestrator.axes.tosa.targets import LEVEL, PROFILES, VERSIONS, Target
from orchestrator.axes.tosa.validator import Questions, Validator
from orchestrator.errors import BrokenError, UsageError, split_hint

SMALLEST = [Target(VERSIONS[0], frozenset([profile])) for profile in PROFILES]
_SCAN_ONLY_TOSA = "scan a model that has only TOSA ops, and names no target in a nested module"


class Search:
    """A search that tries each candidate on all the models at once, since the tool is slow to start."""

    def __init__(self, validator: Validator, toolchain: str, models: Sequence[Model]) -> None:
        self._validator, self._toolchain, self._models = validator, toolchain, list(models)
        self._answers: dict[tuple[Model, Target], Answer] = {}
        controls = Controls(SMALLEST[0])
        self._validate(dict.fromkeys(SMALLEST, models), controls.questions)
        if fault := controls.fault(self._answers):
            raise UsageError(f"{toolchain} {fault}", f'try --toolchain "{toolchains.DEFAULT}"')

    def leave_out(self, model: Model) -> None:
        self._models.remove(model)

    def refusals(self, model: Model) -> list[Answer]:
        """Return each refusal of the model that the search has met."""
        return [answer for (each, _), answer in self._answers.items() if each is model and answer.errors]

    def least(self, models: Sequence[Model]) -> list[Target]:
        """Return every target that accepts the models and has nothing to spare, the simplest first."""
        accepting: list[Target] = []
        tried, candidates = set(SMALLEST), SMALLEST
        while candidates:
            if new := [target for target in candidates if (models[0], target) not in self._answers]:
                self._validate(dict.fromkeys(new, self._models))
            refusals = {target: self._first_refusal(models, target) for target in candidates}
            accepting += [target for target, refusal in refusals.items() if not refusal]
            larger: set[Target] = set()
            for target, refusal in refusals.items():
                if refusal:
                    larger.update(grown(target, refusal, self._validator.known))
            candidates = sorted(
                (target for target in larger - tried if not any(a.is_within(target) for a in accepting)),
                key=_size,
            )
            tried |= larger
        if not accepting:
            last = next(filter(None, refusals.values()))
            hint = (
                "pin the model's dynamic dimensions, such as the batch size, when you export it"
                if any(hints.for_refusal(answer) for model in models for answer in self.refusals(model))
                else "convert the model to types and shapes that TOSA supports"
            )
            raise UsageError(f"no target accepts the model: {last.errors[0]}", hint)
        return without_spare(accepting)

    def _validate(self, *questions: Questions) -> None:
        self._answers |= with_signatures_checked(self._validator, self._validator.validate(*questions))

    def _first_refusal(self, models: Sequence[Model], target: Target) -> Answer | None:
        for model in models:
            answer = self._answers[model, target]
            if answer.crash:
                raise BrokenError(f"{self._toolchain} crashed on {answer.crash}", hints.CRASH)
            if answer.refused_for_target:
                return answer
            if answer.errors:
                hint = hints.for_unreadable(self._toolchain, model, answer.errors[0].message)
                cause = f"{self._toolchain} cannot read {answer.errors[0]}"
                raise UsageError(cause, hint.replace("toolchain = ", "--toolchain "))
            if doubt := answer.doubt(target):
                raise UsageError(f"{model.name}: {split_hint(doubt)[0]}", _SCAN_ONLY_TOSA)
        return None


def grown(target: Target, refusal: Answer, known: Set[str]) -> Iterator[Target]:
    """Yield the targets that have one more of the things that the refusal names."""
    lacks = refusal.errors[0].lacks
    for profile in lacks.intersection(PROFILES):
        yield replace(target, profiles=target.profiles | {profile})
    for extension in lacks & known:
        yield replace(target, extensions=target.extensions | {extension}).completed()
    if VERSIONS[-1] in lacks:
        yield replace(target, version=VERSIONS[-1])
    if LEVEL in lacks:
        yield replace(target, no_level=True)


def without_spare(accepting: Collection[Target]) -> list[Target]:
    """Return the targets that hold none of the others, the simplest first."""
    least = [t for t in accepting if not any(other != t and other.is_within(t) for other in accepting)]
    return sorted(least, key=_size)


def _size(target: Target) -> tuple[int, bool, int, bool, str]:
    parts = len(target.profiles) + len(target.extensions)
    return VERSIONS.index(target.version), target.no_level, parts, "FP" in target.profiles, str(target)
