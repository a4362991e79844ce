"""Implement `proofmatrix clean`."""

from __future__ import annotations

from argparse import Namespace

from orchestrator.commands.clean import clean
from orchestrator.errors import ExitCode, faults_of_the_machine


@faults_of_the_machine("the clean-up")
def main(arguments: Namespace) -> ExitCode:
    verb = "would remove" if arguments.dry_run else "removed"
    count = 0
    for thing in clean(images=not arguments.keep_images, dry_run=arguments.dry_run):
        count += 1
        print(f"{verb} {thing}", flush=True)
    if not count:
        print("there is nothing to remove")
    return ExitCode.OK
