"""Let `python -m orchestrator` run the `proofmatrix` command."""

from orchestrator.cli import main

raise SystemExit(main())
