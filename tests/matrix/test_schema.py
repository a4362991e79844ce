"""The schema and the loader must agree."""

import json
import tomllib

import pytest
from jsonschema import Draft7Validator

from orchestrator.cli import main
from orchestrator.errors import UsageError
from orchestrator.matrix import gate_table
from orchestrator.matrix.keys import KEYS, SHAPE_KEYS
from orchestrator.matrix.schema import matrix_schema
from tests.support import REPOSITORY

SCHEMA = matrix_schema()
HEAD = '[axes]\ntier = ["spr"]\n[suite.s]\nover = "tier"\nrun = "true"\n'
WAIVER = HEAD + '[[gate.waiver]]\ncells = "s"\nreason = "why"\n'
STRINGS = [
    "word",
    "",
    "BOCHS",
    "Block",
    "stale",
    "20m",
    "4G",
    "AVX2 >= 10",
    ">=9",
    "a/b",
    "A" * 64,
    "2030-01-31",
]
VALUES = [
    *STRINGS,
    "clean",
    *([text] for text in STRINGS),
    True,
    -1,
    0,
    2,
    512,
    ["!bounds in f"],
    "bounds",
    "tosa.matmul:*",
    ["tosa.matmul:*"],
    0.5,
    [],
    [1],
    {},
    {"a": "b"},
    {"a": []},
]
EVERY_KEY = [*KEYS.values(), *SHAPE_KEYS.values(), *gate_table.GATE_KEYS, *gate_table.WAIVER_KEYS]


def is_valid(text):
    # As editors do, this gives a date as a string.
    return Draft7Validator(SCHEMA).is_valid(json.loads(json.dumps(tomllib.loads(text), default=str)))


def parses(key, value):
    try:
        key.parse(value)
    except UsageError:
        return False
    return True


def test_the_committed_schema_is_current(capsys):
    assert main(["schema"]) == 0
    committed = (REPOSITORY / "matrix.schema.json").read_text()
    assert committed == capsys.readouterr().out, "run: proofmatrix schema > matrix.schema.json"
    Draft7Validator.check_schema(json.loads(committed))


def test_it_takes_the_projects_own_matrix():
    assert is_valid((REPOSITORY / "matrix.toml").read_text())


@pytest.mark.parametrize("key", EVERY_KEY, ids=lambda key: key.name)
def test_a_keys_schema_takes_all_that_its_parser_takes_and_no_other_type(key):
    allows = Draft7Validator(key.parse.schema).is_valid
    taken = [value for value in (*VALUES, *key.parse.schema.get("examples", ())) if parses(key, value)]
    assert taken
    assert [value for value in taken if not allows(value)] == []
    assert {type(value) for value in VALUES if allows(value)} <= set(map(type, taken))


@pytest.mark.parametrize(("header", "schema"), [("", SCHEMA), ("[github]", SCHEMA["properties"]["github"])])
def test_it_knows_the_keys_that_the_loader_lists_by_itself(load, header, schema):
    with pytest.raises(UsageError) as caught:
        load(f"{header}\nzzz = 1\n{HEAD}")
    assert set(caught.value.hint.removeprefix("choose from ").split(", ")) == set(schema["properties"])


@pytest.mark.parametrize(
    "text",
    [
        HEAD + 'engine = "Bochs"\nwitness = "amx_int8 >= 1_000"\nwhen."tier=spr".env = { A = 1 }',
        HEAD + '[defaults]\nretries = 1\nwhen.s.memory = "1G"',
        HEAD + '[github]\non = "push"\nruns_on.s = ["a", "b"]\nsteps = ["a", { uses = "a/b", with.c = 1 }]',
        WAIVER + 'until = 2030-01-31\nverdicts = "Stale"',
        'axes = { wave = ["32"], mine = true }\nsuite.s = { over = ["wave", "mine"], run = ":" }',
    ],
)
def test_both_take(load, text):
    assert load(text).cells
    assert is_valid(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        HEAD + "Witness = []",
        HEAD + "[suites.t]",
        HEAD + "[defaults]\nimgae = 'x'",
        HEAD + "when.s.evn = {}",
        HEAD + "when.s.over = []",
        HEAD + "when.s.retries = '1'",
        HEAD + "when.s = 1",
        HEAD + "apt = 'gcc make'",
        HEAD + "engine = 'valgrind'",
        HEAD + "env.A = 1.5",
        HEAD + "witness = 'AVX2 > 1'",
        HEAD + "[gate]\nflakey = 'block'",
        HEAD + "[gate.waiver]",
        HEAD + "[github]\non = 'psuh'",
        HEAD + "[github]\nruns_on = 1",
        HEAD + "[github]\nsteps = [{ name = 'a' }]",
        HEAD + "[github]\nsteps = [{ run = 'a', evn = {} }]",
        WAIVER,
        WAIVER + "until = 2030",
        WAIVER + "until = 2030-01-31\nverdict = 'stale'",
        HEAD.replace('["spr"]', "[]"),
        HEAD.replace('["spr"]', '"spr"\nx = [1.10]'),
        "suite.run = 'true'",
    ],
    ids=lambda text: text[-24:],
)
def test_both_refuse(load, text):
    with pytest.raises(UsageError):
        load(text)
    assert not is_valid(text)
