"""Selectors against a plain model of what they mean."""

import string
from pathlib import Path

import tomlkit
from hypothesis import assume, given
from hypothesis import strategies as st

from orchestrator.errors import UsageError
from orchestrator.matrix import load_matrix

# With all that has a meaning in a selector or a glob.
VALUES = st.text("ab1 ,=()*?[]+.-", min_size=1, max_size=5).map(str.strip).filter(bool)
WORDS = st.text("abc", min_size=1, max_size=3)


def load(document):
    return load_matrix(Path("matrix.toml"), tomlkit.dumps(document))


@st.composite
def documents(draw, values):
    axes = {axis: draw(st.lists(values, min_size=1, max_size=3, unique=True)) for axis in "xyz"}
    overs = draw(st.lists(st.lists(st.sampled_from("xyz"), unique=True), min_size=1, max_size=3))
    return {"axes": axes, "suite": {f"s{n}": {"over": over, "run": ":"} for n, over in enumerate(overs)}}


@st.composite
def matrices(draw, values):
    try:
        return load(draw(documents(values)))
    except UsageError:
        # Two values that nox, or a file system, would take for one.
        assume(False)


@given(matrices(VALUES))
def test_a_cells_id_selects_it_alone(matrix):
    for cell in matrix.cells:
        assert matrix.select([cell.id]) == [cell]


@given(matrices(VALUES))
def test_an_axis_value_selects_the_cells_that_have_it(matrix):
    for axis, value in {pair for cell in matrix.cells for pair in cell.axes.items()}:
        having = [cell for cell in matrix.cells if cell.axes.get(axis) == value]
        assert matrix.select([f"{axis}({value})"]) == having
        assert matrix.select([f"{axis}={value}"]) == having


@given(matrices(WORDS), st.data())
def test_terms_intersect_in_any_order_and_selectors_unite(matrix, data):
    chosen = data.draw(st.lists(st.sampled_from(matrix.cells), min_size=1, max_size=3))
    selectors, expected = [], set()
    for cell in chosen:
        pairs = data.draw(st.lists(st.sampled_from([("suite", cell.suite), *cell.axes.items()]), min_size=1))
        selectors.append(",".join(f"{name}={value[0]}*" for name, value in pairs))
        for other in matrix.cells:
            has = {"suite": other.suite, **other.axes}
            if all(has.get(name, "").startswith(value[0]) for name, value in pairs):
                expected.add(other)
    assert matrix.select(selectors) == [cell for cell in matrix.cells if cell in expected]


@given(documents(WORDS), st.data())
def test_only_and_exclude_part_a_suite(document, data):
    document["suite"] = {"s": {"over": ["x", "y"], "run": ":"}}
    assume(len(document["axes"]["x"]) > 1)
    selector = f"x={data.draw(st.sampled_from(document['axes']['x']))}"
    whole = load(document)
    kept, left = (
        [cell.id for cell in load({**document, "defaults": {key: selector}}).cells]
        for key in ("only", "exclude")
    )
    assert kept == [cell.id for cell in whole.select([selector])]
    assert sorted(kept + left) == sorted(cell.id for cell in whole.cells)


@given(matrices(VALUES), st.text("xyzs01ab ,=()*[]" + string.whitespace))
def test_any_text_selects_something_or_is_refused_with_a_hint(matrix, text):
    try:
        assert matrix.select([text])
    except UsageError as error:
        assert repr(text) in error.cause
        assert error.hint
