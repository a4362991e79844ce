import tomllib

import pytest

from orchestrator.commands.learn import learn
from orchestrator.matrix import load_matrix
from orchestrator.matrix.edit import save, with_key
from orchestrator.model import Evidence, Fingerprint, Record, Verdict
from orchestrator.results.store import Store
from orchestrator.units import Coverage, Unit

AVX2 = {"SSE2": 900, "AVX": 50, "AVX2": 40}


@pytest.fixture
def learn_from(tmp_path):
    def run(chips, ran, keys="", *, verdict=Verdict.UNPROVEN, replace=False, facts=None, **options):
        path = tmp_path / "matrix.toml"
        path.write_text(f"axes = {{ tier = {chips}, cc = ['gcc', 'clang'] }}\n[suite.s]\nrun = ':'\n{keys}\n")
        if "over" not in keys:
            path.write_text(path.read_text().replace("run =", "over = 'tier'\nrun ="))
        matrix = load_matrix(path)
        fresh = {
            cell: record(cell, ran[cell.id], verdict, facts or {}) for cell in matrix.cells if cell.id in ran
        }
        learnt = learn(matrix, matrix.cells, fresh, Store(tmp_path), replace=replace, **options)
        run.text = learnt.text
        cells = load_matrix(path, learnt.text).cells
        stated = {c.id: list(map(str, c.settings.witness["tier"])) for c in cells if c.settings.witness}
        return stated, learnt.notes

    return run


def record(cell, sets, verdict, facts):
    """`sets` holds the counts of an emulator that knows no files, or else the units of one that does."""
    has_units = isinstance(sets, list)
    counts = {} if has_units else {f"set:{name}": count for name, count in sets.items()}
    coverage = Coverage(noun="kernel", values=(), machine="amd64", units=tuple(sets)) if has_units else None
    return Record(
        id=cell.id,
        slug=cell.slug,
        suite=cell.suite,
        axes=cell.axes,
        verdict=verdict,
        fingerprint=Fingerprint(keys="", inputs=""),
        started="",
        evidence=(Evidence(axis="tier", verdict=verdict, counts=counts, facts=facts, coverage=coverage),),
    )


def test_each_chip_learns_what_the_lower_ones_lack(learn_from):
    ran = {
        "s(hsw)": AVX2,
        "s(skx)": AVX2 | {"AVX512BW": 9},
        "s(spr)": AVX2 | {"AVX512BW": 9, "AMX_TILE": 8, "AMX_INT8": 1},
        "s(srf)": AVX2 | {"AVX_VNNI": 3},
    }
    stated, _ = learn_from(["hsw", "skx", "spr", "srf"], ran)
    assert stated == {
        "s(hsw)": ["AVX2 >= 4"],
        "s(skx)": ["AVX512BW"],
        "s(spr)": ["AMX_INT8"],
        "s(srf)": ["AVX_VNNI"],
    }


@pytest.mark.parametrize(
    ("chips", "sets"),
    [(["hsw", "spr"], AVX2 | {"AMX_TILE": 2}), (["tgl", "spr"], {"AVX512_VNNI": 5})],
)
def test_a_chip_that_ran_nothing_of_its_own_gets_nothing(learn_from, chips, sets):
    stated, notes = learn_from(chips, {"s(spr)": sets})
    assert stated == {}
    assert f"spr ran no vector code that {chips[0]} cannot run too" in notes["s(spr)"]


@pytest.mark.parametrize(
    ("chips", "sets", "witness"),
    [
        (["wsm"], {"SSE42": 30, "PCLMULQDQ": 5000}, "PCLMULQDQ >= 500"),
        (["nhm"], {"SSE2": 9000, "SSSE3": 250}, "SSSE3 >= 20"),
        (["spr"], AVX2 | {"AVX512F": 250_882}, "AVX512F >= 20000"),
        (["spr"], {"AVX512F": 250_882, "AVX512_VBMI2": 43}, "AVX512F >= 20000"),
    ],
)
def test_a_chip_with_none_below_it_learns_the_best_that_it_really_ran(learn_from, chips, sets, witness):
    assert learn_from(chips, {f"s({chips[0]})": sets})[0] == {f"s({chips[0]})": [witness]}


def test_a_stray_set_does_not_set_a_chip_apart(learn_from):
    stated, notes = learn_from(["skx", "spr"], {"s(spr)": {"AVX512F": 250_882, "AVX512_VBMI2": 43}})
    assert stated == {}
    assert "apart from 43 AVX512_VBMI2, which is too few" in notes["s(spr)"]


def unit(name, counts, file="build/libk.so.1.2", **fields):
    sets = tuple(each.removesuffix("_512").removesuffix("_128") for each in counts)
    counts = {each: count for each, count in counts.items() if count}
    return Unit(file=file, name=name, sets=sets, counts=counts, counted_in=(file,), **fields)


BLAS = unit("sgemm", {"AVX512BW_512": 10**9}, "/usr/lib/libopenblas.so.0")


def test_a_vectorised_fallback_is_no_witness_beside_a_real_kernel(learn_from):
    fallback, kernel = (
        unit("add_c", {"NEON": 400}, incidental="a fallback"),
        unit("refine_neon", {"NEON": 2000}),
    )
    stated, _ = learn_from(["cortex-a53"], {"s(cortex-a53)": [fallback, kernel]})
    assert stated == {"s(cortex-a53)": ["NEON in refine_neon >= 200"]}


def test_witnesses_name_the_projects_own_functions_with_widths_and_floors(learn_from):
    wide = unit("hash<16>.constprop.0", {"AVX512F_512": 224_226, "AVX512F_128": 90, "AVX2": 7000})
    rare = unit("setup", {"AVX512F_512": 12})
    ran = {"s(hsw)": [unit("hash<8>", {"AVX2": 999})], "s(skx)": [BLAS, wide, rare]}
    assert learn_from(["hsw", "skx"], ran)[0] == {
        "s(hsw)": ["AVX2 in hash<8> >= 90"],
        "s(skx)": ["AVX512F_512 in hash<16> >= 20000"],
    }
    assert "code" not in learn_from.text


@pytest.mark.parametrize(
    ("file", "glob"),
    [
        ("/tmp/go-build1234/b001/k.test", "/tmp/**/k.test"),
        ("target/debug/deps/k-0123456789abcdef", "target/debug/deps/k-*"),
        ("<generated>", "<generated>"),
        ("out[1]/k", "out[[]1]/k"),
    ],
)
def test_code_is_learnt_so_that_it_outlives_the_build_and_narrows_no_other_cell(learn_from, file, glob):
    nameless = unit("k+0x1a0", {"AVX2": 500}, file, is_named=False)
    assert learn_from(["hsw", "skx"], {"s(hsw)": [nameless]})[0] == {"s(hsw)": ["AVX2 >= 50"]}
    suite = tomllib.loads(learn_from.text)["suite"]["s"]
    assert ("code" in suite, suite["when"]["tier=hsw"]["code"]) == (False, [glob])


def test_the_users_own_code_key_stands(learn_from):
    learn_from(["skx"], {"s(skx)": [BLAS]}, 'code = ["/usr/lib/*"]')
    assert learn_from.text.count("code") == 1


def test_a_chip_learns_a_lower_kernel_only_if_the_library_has_no_better_one_for_it(learn_from):
    ran = [unit("gemm_avx512", {"AVX512F_512": 900}, size=9), BLAS]
    assert learn_from(["skx", "spr"], {"s(spr)": ran})[0] == {"s(spr)": ["AVX512F_512 in gemm_avx512 >= 90"]}
    stated, notes = learn_from(["skx", "spr"], {"s(spr)": [*ran, unit("gemm_amx", {"AMX_INT8": 0}, size=9)]})
    assert stated == {}
    assert "check that a test reaches gemm_amx" in notes["s(spr)"]


@pytest.mark.parametrize(("meant_for", "learnt"), [("hsw", {"s(snb)": ["SSSE3 in sum >= 90"]}), ("snb", {})])
def test_a_later_chips_kernel_is_not_missed_on_a_chip_that_could_run_it(learn_from, meant_for, learnt):
    ran = unit("sum", {"SSSE3": 900}, size=9, ran_at=("snb",))
    idle = unit("inflate", {"AVX": 0}, size=9, could_run_at=(meant_for,))
    assert learn_from(["nhm", "snb"], {"s(snb)": [ran, idle]})[0] == learnt


def test_a_fallback_is_not_learnt_while_the_chips_own_kernel_is_dead(learn_from):
    neon = unit("l2_neon", {"NEON": 900}, size=9, ran_at=("a64fx",))
    sve = unit("l2_sve", {"SVE": 0}, size=9, could_run_at=("a64fx",))
    stated, notes = learn_from(["neoverse-n1", "a64fx"], {"s(a64fx)": [neon, sve]})
    assert stated == {}
    assert "although it can run SVE; check that a test reaches l2_sve" in notes["s(a64fx)"]


def test_with_accept_a_chip_learns_the_best_that_ran_beside_a_dead_kernel(learn_from):
    ran = [unit("add", {"AVX2": 900}, size=9, ran_at=("skx",)), unit("wide", {"AVX512F": 0}, size=9)]
    assert learn_from(["hsw", "skx"], {"s(skx)": ran})[0] == {}
    assert learn_from(["hsw", "skx"], {"s(skx)": ran}, accept=True)[0] == {"s(skx)": ["AVX2 in add >= 90"]}


def test_a_short_kernel_is_learnt_beside_a_busy_one(learn_from):
    busy = unit("add", {"AVX512F_512": 10**6}, size=9, ran_at=("icl",))
    short = unit("fold", {"AVX512_VPCLMULQDQ_512": 18}, size=18, ran_at=("icl",))
    stated, _ = learn_from(["skx", "icl"], {"s(icl)": [busy, short]})
    assert stated == {"s(icl)": ["AVX512_VPCLMULQDQ_512 in fold"]}


def test_only_a_chip_that_can_run_no_kernel_gets_an_empty_witness(learn_from):
    idle = [unit("add", {"AVX2": 0}, size=9)]
    assert learn_from(["nhm", "hsw"], {"s(nhm)": idle, "s(hsw)": idle})[0] == {"s(nhm)": []}
    assert learn_from(["nhm"], {"s(nhm)": []})[0] == {}


@pytest.mark.parametrize(
    ("keys", "is_added"), [("", True), ("exclude = 'tier=*os-no*'", False), ("only = 'tier=skx'", False)]
)
def test_the_chips_that_the_kernels_call_for_are_added(learn_from, keys, is_added):
    chips = ["skx", "hsw+os-no-avx"] if "exclude" in keys else ["skx"]
    ran = [unit("add", {"AVX512F_512": 900}, size=9, ran_at=("skx",), required=True)]
    learn_from(chips, {"s(skx)": ran}, keys, adds_values=True)
    assert ("skx+os-no-avx512" in tomllib.loads(learn_from.text)["axes"]["tier"]) == is_added


def test_a_kernel_for_another_line_of_chips_is_no_better_kernel(learn_from):
    ran = [unit("wide", {"AVX512F_512": 900}, size=9, ran_at=("spr",)), unit("vnni", {"AVX_VNNI": 0}, size=9)]
    assert learn_from(["spr"], {"s(spr)": ran})[0] == {"s(spr)": ["AVX512F_512 in wide >= 90"]}


def test_a_kernel_that_ran_outside_code_is_not_called_unreached(learn_from):
    _, notes = learn_from(["hsw"], {"s(hsw)": [unit("dot", {"AVX2": 0}, size=9, ran_at=("hsw",))]})
    assert "dot ran on hsw, but in no file that `code` names" in notes["s(hsw)"]


def test_a_function_that_must_run_excludes_is_not_learnt(learn_from):
    ran = [unit("k::tests::check", {"NEON": 90_000}, size=9), unit("k::dot", {"NEON": 500}, size=9)]
    keys = 'over = "tier"\nmust_cover = "k"\nmust_run = ["*", "!k::tests::*"]'
    stated, _ = learn_from(["cortex-a53"], {"s(cortex-a53)": ran}, keys)
    assert stated == {"s(cortex-a53)": ["NEON in k::dot >= 50"]}


def test_what_an_unbridled_libc_can_run_is_not_learnt(learn_from):
    assert learn_from(["hsw"], {"s(hsw)": AVX2}, facts={"glibc_tunables": "the suite's"})[0] == {}


def test_failed_and_absent_records_teach_nothing(learn_from):
    stated, notes = learn_from(["hsw", "spr"], {"s(hsw)": AVX2}, verdict=Verdict.FAILED)
    assert stated == {}
    assert "failed" in notes["s(hsw)"]
    assert "no fresh record" in notes["s(spr)"]


def test_a_stated_witness_is_weakened_only_on_request(learn_from):
    given = (
        ["hsw", "spr"],
        {"s(spr)": {"AVX512F": 5}},
        'when."tier=spr".witness = ["AMX_INT8", "VPERMB == 0"]',
    )
    assert learn_from(*given)[0] == {"s(spr)": ["AMX_INT8", "VPERMB == 0"]}
    assert learn_from(*given, replace=True)[0] == {"s(spr)": ["AVX512F", "VPERMB == 0"]}


def test_cells_of_one_chip_do_not_borrow_each_others_evidence(learn_from):
    ran = {"s(spr, gcc)": {"AMX_INT8": 1}, "s(spr, clang)": AVX2}
    assert learn_from(["hsw", "spr"], ran, "over = ['tier', 'cc']")[0] == {"s(spr, gcc)": ["AMX_INT8"]}


def test_a_later_rule_does_not_undo_what_was_learnt(learn_from):
    keys = 'when."tier=spr".timeout = 5\nwhen."tier=s*".witness = []'
    assert learn_from(["spr"], {"s(spr)": {"AMX_INT8": 1}}, keys)[0] == {"s(spr)": ["AMX_INT8"]}


NEXT = "\n# about t\n[suite.t]\nrun = 'b'\n"
LAYOUTS = [
    "[suite.s] # s\nrun  = 'a' # why\n" + NEXT,
    "[suite.s]\nrun = 'a'\n# rule\nwhen.'tier=hsw'.timeout = 1\nwhen.'tier=spr'.timeout = 1\n" + NEXT,
    "[suite.s]\nrun = 'a'\n\n[suite.s.when]\n'tier=hsw'.timeout = 1 # slow\n" + NEXT,
    "[suite.s]\nrun = 'a'\n\n[suite.s.when.'tier=spr']\ntimeout = 1 # slow\n" + NEXT,
    "[suite.s]\nrun = 'a'\n\n[suite.s.when.'tier=hsw']\ntimeout = 1 # slow\n" + NEXT,
    "[suite.s]\nrun = 'a'\n" + NEXT + "[suite.s.when]\n'tier=hsw'.timeout = 1",
    "[suite.s]\nrun = 'a' # no newline",
    "suite.s.run = 'a' # dotted\n",
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_an_edit_only_adds_lines(text):
    edited = with_key(text, "s", "tier=spr", "witness", ["AMX_INT8"])
    assert tomllib.loads(edited)["suite"]["s"]["when"]["tier=spr"]["witness"] == ["AMX_INT8"]
    added = ("AMX_INT8", '"tier=spr"]')
    assert [x for x in edited.split("\n") if x and not any(a in x for a in added)] == [
        x for x in text.split("\n") if x
    ]
    assert NEXT not in text or NEXT.lstrip() in edited


@pytest.mark.parametrize(
    "text", ["[suite]\ns = { run = 'a' } # why\n", "[suite.s]\nwhen.'tier=spr'.witness = [] # why\n"]
)
def test_an_edit_in_place_keeps_its_comment(text):
    edited = with_key(text, "s", "tier=spr", "witness", ["AMX_INT8"])
    assert tomllib.loads(edited)["suite"]["s"]["when"]["tier=spr"]["witness"] == ["AMX_INT8"]
    assert "# why" in edited


def test_a_witness_that_stays_keeps_its_comment():
    text = "[suite.s]\nwhen.'tier=spr'.witness = [\n  'AVX',\n  'VPERMB == 0', # slow\n]\n"
    edited = with_key(text, "s", "tier=spr", "witness", ["AMX_INT8", "VPERMB == 0"])
    assert edited == text.replace("'AVX'", '"AMX_INT8"')


def test_saving_keeps_the_byte_order_mark_and_line_ends(tmp_path):
    path = tmp_path / "matrix.toml"
    path.write_bytes(b"\xef\xbb\xbfa\r\n")
    save(path, "a\nb\n")
    assert path.read_bytes() == b"\xef\xbb\xbfa\r\nb\r\n"
