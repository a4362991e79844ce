"""Implement `proofmatrix scan` for models: find each one's smallest target, and the ops that need it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.axes.abilities import Findings, ScanContext
from orchestrator.axes.tosa import batches, hints, toolchains
from orchestrator.axes.tosa.least import Search
from orchestrator.axes.tosa.models import Model, models_in
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.validator import NoValidator, Validator
from orchestrator.errors import ProofmatrixError, UsageError
from orchestrator.model import Image


def scan(files: Sequence[Path], context: ScanContext) -> Findings:
    stated = context.options.get("toolchain")
    toolchain = toolchains.find(toolchains.parse(stated) if stated else None, context.site)
    if toolchain.is_the_users and not context.site.in_container:
        toolchain = replace(toolchain, program=str(Path(toolchain.program).absolute()))
    models = [model for path in dict.fromkeys(files) for model in models_in(path, str(path))]
    ask = context.asker(Image(base="debian:trixie-slim", tools=toolchain.tools))
    try:
        validator = Validator(toolchain, ask)
        pinned = batches.pinned(models, lambda model, argument: 1, validator)
        search = Search(validator, toolchain.name, [*models, *pinned.values()])
    except NoValidator as error:
        elsewhere = error.missing and context.site.in_container
        hint = "give --toolchain the path of an mlir-opt or a tosa-opt"
        hint = "to use a program that is installed on this machine, add --runtime host" if elsewhere else hint
        raise UsageError(f"{toolchain.name} is not a TOSA validator: it said {error}", hint) from None
    found, faults = {}, {}
    for model in (*models, *pinned.values()):
        try:
            found[model] = search.least([model])
        except ProofmatrixError as error:
            faults[model] = error
            search.leave_out(model)
    # The key applies to a whole suite, so if one model needs it, all are given as they are with it.
    needs_pin = any(model in faults and static in found for model, static in pinned.items())
    chosen = [pinned.get(model, model) for model in models] if needs_pin else models
    errors = [faults[model] for model in chosen if model in faults]
    least = {model: found[model] for model in chosen if model in found}
    if_pinned = {model: found[static][0] for model, static in pinned.items() if static in found}
    findings = _findings(search, least, if_pinned, toolchain.name, whole=not errors)
    if needs_pin:
        text = f"{findings.text}\npin_batch = true   # in the suite; no target accepts the batch as it is"
        findings = Findings(text, {**findings.data, "pin_batch": True})
    return replace(findings, errors=errors)


def _findings(
    search: Search,
    least: Mapping[Model, Sequence[Target]],
    if_pinned: Mapping[Model, Target],
    toolchain: str,
    *,
    whole: bool,
) -> Findings:
    if not least:
        return Findings("", {})
    together = list(map(str, search.least(list(least))))
    rows = [_row(search, model, found) for model, found in least.items()]
    for model, row in zip(least, rows, strict=True):
        if model in if_pinned:
            row["with_pin_batch"] = str(if_pinned[model])
    lines = [line for model, row in zip(least, rows, strict=True) for line in _lines(model, row)]
    if len(least) > 1:
        lines.append(f"{'all' if whole else 'all of these'}: {' or '.join(together)}")
    return Findings(
        "\n".join([*lines, "", f"confirmed by {toolchain}", f'tosa = ["{together[0]}"]']),
        {"target": together[0], "alternatives": together[1:], "models": rows, "toolchain": toolchain},
    )


def _row(search: Search, model: Model, found: Sequence[Target]) -> dict[str, Any]:
    extensions = sorted({extension for target in found for extension in target.extensions})
    refusals = search.refusals(model)
    needs = {
        extension: {"op": error.subject, "place": error.place}
        for extension in extensions
        if (error := next((e for answer in refusals for e in answer.errors if extension in e.lacks), None))
    }
    row = {
        "model": model.label,
        "target": str(found[0]),
        "alternatives": [*map(str, found[1:])],
        "needs": needs,
    }
    hint = next(filter(None, map(hints.for_refusal, refusals)), None)
    return row | ({"hint": hint} if hint else {})


def _lines(model: Model, row: Mapping[str, Any]) -> Iterator[str]:
    yield f"{model.name}: {' or '.join([row['target'], *row['alternatives']])}"
    for extension, need in row["needs"].items():
        yield f"  {need['op']} at {need['place']} needs {extension}"
    if "with_pin_batch" in row:
        yield f"  with pin_batch = true: {row['with_pin_batch']}"
    if "hint" in row:
        yield f"  hint: {row['hint']}"
