import pytest

from orchestrator.errors import UsageError
from orchestrator.matrix.lines import index_lines

HEAD = '[axes]\ntier = ["hsw", "spr"]\ncc = ["gcc"]\n[suite.s]\nover = ["tier"]\nrun = "true"\n'
SUITE = '\n[suite.s]\nover = ["x"]\nrun = "true"\n'

# The text, with `#!` on the line to blame; then words of the cause, and of the hint.
FAULTS = [
    (HEAD + "witnes = [] #!", "suite.s.witnes: unknown key", "did you mean witness?"),
    (HEAD + "Witness = [] #!", "unknown key", "did you mean witness?"),
    (HEAD + "[suites.t] #!", "unknown key 'suites'", "did you mean suite?"),
    (HEAD + '[defaults]\nimgae = "x" #!', "unknown key", "did you mean image?"),
    (HEAD + 'when."tier=spr".evn = {} #!', 'when."tier=spr".evn: unknown key', "env"),
    (HEAD + 'when."tier=spr".over = [] #!', "is not allowed under when", "move it"),
    (HEAD + 'when."tier=skx".env = {} #!', "'skx' is not among", "hsw, spr"),
    (HEAD + 'when."cc=gcc".env = {} #!', "matches no cell", "remove it"),
    (HEAD + '[defaults]\nwhen."cc=gcc".env = {} #!', "matches no cell", "remove it"),
    (HEAD + 'exclude = [\n"tier=hsw",\n"teir=spr", #!\n]', "no axis is named 'teir'", "tier"),
    (HEAD + 'exclude = "tier=*" #!', "no cell of s is left", "keep more"),
    (HEAD + 'witness = [\n"AVX2",\n"TDPBUSX", #!\n]', "unknown witness", "did you mean TDPBUS"),
    (HEAD + 'witness = [\n"AVX2",\n"tdpbusd >= 2", #!\n]', "hsw cannot execute TDPBUSD", "spr"),
    (HEAD + 'witness = []\nwhen."tier=spr".witness = "AVX_VNNI_INT8" #!', "spr cannot execute", "srf"),
    (HEAD + 'witness = ["AVX2 >= 0"] #!', "always holds", "== 0"),
    (HEAD + 'witness = ["AVX2 > 1"] #!', "cannot read", "NAME >= N"),
    (HEAD + 'witness = ["AVX2", "AVX2 == 0"] #!', "named twice", "keep one"),
    (HEAD + '[suite.t]\nrun = "true"\nwitness = "AVX2" #!', "needs the tier axis", "over"),
    (HEAD + 'timeout = "soon" #!', "expected a time", "20m"),
    (HEAD + "timeout = inf #!", "expected a time", "20m"),
    (HEAD + "min_cases = 0 #!", "from 1 up", "without quotes"),
    (HEAD + "min_cases = true #!", "found true", "without quotes"),
    (HEAD + 'network = "no" #!', "true or false", "without quotes"),
    (HEAD + 'apt = "gcc make" #!', "not a package name", '["gcc", "make"]'),
    (HEAD + 'apt = "-oDebug" #!', "not a package name", '["gcc", "make"]'),
    (HEAD + 'setup = ["make"] #!', "found a list", "one string"),
    (HEAD + '[suite.s.env]\nA = "1"\nB = 1.10 #!', "B must be a string", "quotes"),
    (HEAD + 'env.MATRIX_TIER = "spr" #!', "set by the matrix", "another name"),
    (HEAD + 'junit = "../r.xml" #!', "outside the workspace", "no leading /"),
    (HEAD + 'xfail = { "a*" = "why" } #!', "xfail needs junit", "junit ="),
    (HEAD + 'junit = "r"\nxfail = { "a*" = "" } #!', "needs a reason", "why it fails"),
    (HEAD + 'build_per = ["cc"] #!', "does not run over cc", "over"),
    (HEAD + "[suite.t] #!", "nothing to run", "run ="),
    (HEAD + '[suite.t]\nover = ["c"] #!', "no axis is named 'c'", "did you mean cc?"),
    (HEAD + '[suite.tier] #!\nrun = "true"', "already has a session", "rename"),
    (HEAD + '[suite.gate] #!\nrun = "true"', "already has a session", "rename"),
    (HEAD + '[suite."a b"] #!\nrun = "true"', "cannot be used in a selector", "letters"),
    (HEAD + '[suite.s-spr] #!\nrun = "true"', "s(spr) and s-spr would share", "rename"),
    (HEAD + 'image = "Debian Trixie" #!', "not an image name", "lower case"),
    (HEAD + 'junit = "!x" #!', "only exclude", "name the files"),
    (HEAD + 'image\u00a0= "x" #!', "not valid TOML", "NO-BREAK SPACE"),
    (HEAD + "image = debian #!", "not valid TOML", "quotes"),
    ('[axes]\ntier = [\n"hsw",\n"spx", #!\n]', "spx", "did you mean"),
    ('[axes]\ntier = ["spr",\n"-SPR"] #!', "listed twice", "remove"),
    ("[axes]\nwave = [32,\n48] #!", "not a subgroup size", "16, 32, 64"),
    ('[axes]\nwave = [32,\n"32"] #!', "listed twice", "remove"),
    (
        'axes = {wave = 8, tier = "spr"}\n[suite.s]\nrun = ":"\nover = ["tier", "wave"] #!',
        "crossed",
        "two suites",
    ),
    (HEAD + 'device = "gpu" #!', "needs the wave axis", "over"),
    ('[axes]\nTier = ["spr"] #!', "proves nothing", "write tier"),
    ('[axes]\nx = ["1.1+int",\n"1.10+int"] #!' + SUITE, "nox cannot tell", "differently"),
    ('[axes]\nx = [16,\n"0x10"] #!' + SUITE, "nox cannot tell", "differently"),
    ('[axes]\nx = ["a",\n"(a)"] #!' + SUITE, "nox cannot tell", "differently"),
    ('[axes]\nx = ["a b",\n"a/b"] #!' + SUITE, "would share the results folder", "rename"),
    ('[axes]\nx = ["gcc",\n"GCC"] #!' + SUITE, "would share the results folder", "rename"),
    ("[axes]\nx = [1.10] #!" + SUITE, "expected a string", "1.10 would become 1.1"),
    ("[axes]\nx = [] #!" + SUITE, "no values", "at least one"),
    ("[axes]\na-b = [1]\na_b = [1] #!", "both set MATRIX_A_B", "rename"),
    ("axes = 3 #!", "expected a table", "[header]"),
    ('[suite]\nrun = "true" #!', "needs a name", "[suite.NAME]"),
    ("#!", "there is no suite", "[suite.NAME]"),
    (
        "[axes]\n"
        + "".join(f"{x} = {list(range(50))}\n" for x in "abcdef")
        + "[suite.s]\nover = ['a', 'b', 'c', 'd', 'e', 'f'] #!",
        "15,625,000,000 cells",
        "fewer axes",
    ),
]


@pytest.mark.parametrize(("text", "cause", "hint"), FAULTS, ids=[cause for _, cause, _ in FAULTS])
def test_a_fault_gives_file_line_cause_and_hint(load, text, cause, hint):
    with pytest.raises(UsageError) as caught:
        load(text)
    line = text[: text.index("#!")].count("\n") + 1
    assert caught.value.cause.startswith(f"matrix.toml:{line}: ")
    assert cause in caught.value.cause
    assert hint in caught.value.hint


def test_latin_1_is_refused_at_its_line(load):
    with pytest.raises(UsageError, match=r"matrix\.toml:7: this is not UTF-8"):
        load((HEAD + "# café").encode("latin-1"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_another_encoding_of_unicode_is_named(load, encoding):
    with pytest.raises(UsageError, match=rf"matrix\.toml:1: this is {encoding.upper()}.*\n.*as UTF-8"):
        load(HEAD.encode(encoding))


def test_lines_are_found_past_strings_and_comments_that_look_like_keys():
    lines = index_lines(
        'a = """\n[b]\nc = \\"""1""""\n'
        "# d = [\n"
        "d = [ 1.5, 1979-05-27 07:32:00.5, # ]\n { 'e.f' = '#' } ]\n"
        '[[g."h\\u0021"]]\n[[g."h!"]]\ni = 1\n[g."h!".j]\nk = 2'
    )
    assert ("b",) not in lines
    assert (lines["d",], lines["d", 1], lines["d", 2, "e.f"]) == (5, 5, 6)
    assert (lines["g", "h!", 0], lines["g", "h!", 1, "i"], lines["g", "h!", 1, "j", "k"]) == (7, 9, 11)
