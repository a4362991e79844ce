"""The wave layer's counts come back from the user's process, which may have written anything over them."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from orchestrator.axes.wave import dispatches


@given(st.text(st.characters(codec="utf-8", exclude_characters="0123456789\t\r\n"), min_size=1))
@example("9" * 5000)
@example("\N{ARABIC-INDIC DIGIT THREE}")
def test_what_is_no_count_is_damage(tmp_path_factory, field):
    evidence = tmp_path_factory.mktemp("evidence")
    (evidence / dispatches.FOLDER).mkdir()
    line = f"{field}\tdevice\t8\t0\t64\t0\t1\t0\t0\t0123456789abcdef\tmain\t\n"
    (evidence / dispatches.TALLIES).write_text(line, encoding="utf-8")
    with pytest.raises(dispatches.DamagedTally, match="wave/dispatches:1"):
        dispatches.read(evidence)
