"""A case that every cell skips has run nowhere, and no cell shows that by itself."""

import json

from tests.support import report


def test_the_gate_lists_the_cases_that_ran_in_no_cell(host_project):
    host_project.write("1.xml", report("always", "at_2:skipped", "never:skipped", "listed_once:skipped"))
    host_project.write("2.xml", report("always", "at_2", "never:skipped"))
    host_project.matrix(
        "axes.n = [1, 2]\n[suite.s]\nover = 'n'\nrun = 'cp $MATRIX_N.xml r.xml'\njunit = 'r.xml'"
    )
    host_project.run()
    note = "s: 2 cases were skipped in every cell: C.listed_once and C.never"
    assert json.loads(host_project.call("gate", "--json", expect=0))["notes"] == [note]
    assert note in host_project.call("gate", expect=0)
