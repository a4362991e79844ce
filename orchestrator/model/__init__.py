"""Define the types that flow through a run.

A `Cell` gets a `Plan`, and running the plan yields an `Outcome`. Each axis judges the outcome and returns
`Evidence`. The result is stored as a `Record`.
"""

from orchestrator.model.axis import Axis, Site
from orchestrator.model.cells import Cell, Key, Settings, Witness
from orchestrator.model.checks import Check, Trip, checks_on
from orchestrator.model.evidence import Case, CaseStatus, Evidence, Verdict
from orchestrator.model.plans import (
    Ask,
    Build,
    Dockerfile,
    Image,
    ImageLayer,
    Inspection,
    Outcome,
    Plan,
    Probe,
    Repeat,
    RunAgain,
    Step,
    Tool,
)
from orchestrator.model.records import Fingerprint, Record, Waiver

__all__ = [
    "Ask",
    "Axis",
    "Build",
    "Case",
    "CaseStatus",
    "Cell",
    "Check",
    "Dockerfile",
    "Evidence",
    "Fingerprint",
    "Image",
    "ImageLayer",
    "Inspection",
    "Key",
    "Outcome",
    "Plan",
    "Probe",
    "Record",
    "Repeat",
    "RunAgain",
    "Settings",
    "Site",
    "Step",
    "Tool",
    "Trip",
    "Verdict",
    "Waiver",
    "Witness",
    "checks_on",
]
