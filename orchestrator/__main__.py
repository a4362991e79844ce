"""`python -m orchestrator` is the `proofmatrix` command."""

from orchestrator.cli import main

raise SystemExit(main())
