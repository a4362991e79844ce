"""Parse the spellings of a TOSA target into one id, and check that the target is legal."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from orchestrator.errors import UsageError, suggest

VERSIONS = ("1.0", "1.1.draft")
PROFILES = ("INT", "FP")
NO_LEVEL = "nolevel"
#: What a target lacks when a model is too large for its level.
LEVEL = "level"

_LEVELS = {"8k": False, NO_LEVEL: True, "no_level": True, "none": True}
# These are the spellings that ExecuTorch uses.
_ALIASES = {"cf": "controlflow", "var": "variable"}
_FORM = "write a version, profiles and extensions, such as 1.0+INT+int16"


def witness_name(feature: str) -> str:
    """Return the witness of a profile or extension. The chips already have witnesses named INT and FP."""
    return f"PRO_{feature}" if feature in PROFILES else feature


@dataclass(frozen=True)
class Rule:
    since: str
    profiles: list[str]


@cache
def rules() -> Mapping[str, Rule]:
    table = tomllib.loads(Path(__file__).with_name("extensions.toml").read_text(encoding="utf-8"))
    return {name: Rule(**row) for name, row in table.items()}


@dataclass(frozen=True)
class Target:
    version: str
    profiles: frozenset[str]
    extensions: frozenset[str] = frozenset()
    no_level: bool = False

    def __str__(self) -> str:
        return "+".join([self.version, *self.features, *[NO_LEVEL] * self.no_level])

    @property
    def options(self) -> str:
        """Return the target as `-tosa-attach-target` takes it."""
        profiles = [f"pro_{profile.lower()}" for profile in PROFILES if profile in self.profiles]
        lists = {"profiles": profiles, "extensions": sorted(self.extensions)}
        head = f"specification_version={self.version} level={'none' if self.no_level else '8k'}"
        return " ".join([head, *(f"{name}={','.join(items)}" for name, items in lists.items() if items)])

    @property
    def features(self) -> list[str]:
        """Return the profiles and then the extensions, in the order of the target's id."""
        return [*(profile for profile in PROFILES if profile in self.profiles), *sorted(self.extensions)]

    def is_within(self, other: Target) -> bool:
        return (
            VERSIONS.index(self.version) <= VERSIONS.index(other.version)
            and self.profiles <= other.profiles
            and self.extensions <= other.extensions
            and self.no_level <= other.no_level
        )

    def without(self, feature: str) -> Target:
        """Return the target without a profile or extension. A profile takes its own extensions with it."""
        profiles = self.profiles - {feature}
        kept = [name for name in self.extensions - {feature} if profiles.intersection(rules()[name].profiles)]
        return replace(self, profiles=profiles, extensions=frozenset(kept))

    def completed(self) -> Target:
        """Return this target with the version and the profiles that its extensions need."""
        needs = [rules()[extension] for extension in sorted(self.extensions)]
        profiles = self.profiles | {rule.profiles[0] for rule in needs if len(rule.profiles) == 1}
        version = max([self.version, *(rule.since for rule in needs)], key=VERSIONS.index)
        return replace(self, version=version, profiles=profiles or frozenset(PROFILES[:1]))

    def broken_rule(self) -> str | None:
        for extension in sorted(self.extensions):
            rule = rules()[extension]
            if VERSIONS.index(self.version) < VERSIONS.index(rule.since):
                return f"{extension} needs version {rule.since}"
            if self.profiles.isdisjoint(rule.profiles):
                return f"{extension} needs the {' or '.join(rule.profiles)} profile"
        return None


def largest() -> Target:
    """Return the target that has every profile and extension."""
    return Target(VERSIONS[-1], frozenset(PROFILES), frozenset(rules()))


@cache
def parse(text: str) -> Target:
    """Read a target in any order and case, in our spelling, ExecuTorch's or the specification's."""
    words = re.split(r"[+,\s]+", text.strip().lower().replace("-", "_"))
    versions, profiles, extensions, levels = set(), set(), set(), set()
    for written in words:
        word = re.sub(r"^(tosa_?v?|pro_|ext_|level_)", "", written)
        if word[:1].isdigit() and word not in _LEVELS:
            versions.add(_version(word))
        elif word in _LEVELS:
            levels.add(_LEVELS[word])
        elif word.upper() in PROFILES:
            profiles.add(word.upper())
        elif written != "tosa":
            extensions.add(_extension(word, text))
    if len(versions) != 1 or len(levels) > 1:
        raise UsageError(f"{text!r} must name one version, and at most one level", _FORM)
    target = Target(versions.pop(), frozenset(profiles), frozenset(extensions), any(levels))
    if fault := target.broken_rule() or (not profiles and "it names no profile, INT or FP"):
        raise UsageError(f"{text} is not a legal target: {fault}", f"write {target.completed()}")
    return target


def feature(text: str) -> str:
    """Return our name for what a target can lack: a profile, an extension, a version or the level."""
    word = re.sub(r"^(pro_|ext_)", "", text.strip().lower().replace("-", "_"))
    features = [*PROFILES, *rules(), LEVEL, VERSIONS[-1]]
    known = {name.lower(): name for name in features} | _ALIASES | {"1.1": VERSIONS[-1], NO_LEVEL: LEVEL}
    if word not in known:
        raise UsageError(f"{text!r} is not a feature that a target can lack", suggest(word, features))
    return known[word]


def _version(word: str) -> str:
    # This is slow to import, and only a matrix with this axis needs it.
    from packaging.version import InvalidVersion, Version

    # 1.1 has only its draft so far, and ExecuTorch names that 1.1.
    known = {Version("1.0"): VERSIONS[0], Version("1.1.dev0"): VERSIONS[1], Version("1.1"): VERSIONS[1]}
    try:
        return known[Version(word.replace("draft", "dev0"))]
    except (InvalidVersion, KeyError):
        raise UsageError(f"unknown version {word!r} of TOSA", f"choose from {', '.join(VERSIONS)}") from None


def _extension(word: str, text: str) -> str:
    name = _ALIASES.get(word, word)
    if name == "u55":
        cause = "u55 is a hardware subset that the validator does not know, so no cell could prove it"
        raise UsageError(cause, "remove u55; the rest of the target can still be checked")
    if name not in rules():
        hint = suggest(word, [*PROFILES, *rules(), NO_LEVEL]) if word else _FORM
        raise UsageError(f"unknown profile or extension {word!r} in {text!r}", hint)
    return name
