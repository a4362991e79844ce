"""What `init` writes for each kind of project. Where the tools are at hand, its commands are run."""

import json
import os
import re
import shlex
import sys
import tomllib
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest

from orchestrator.cli import main
from orchestrator.commands.init.origin import Origin, origin_of
from orchestrator.matrix import load_matrix
from orchestrator.support.globs import matcher
from tests.support import NOXFILE, REPOSITORY

CMAKE = "cmake_minimum_required(VERSION 3.20)\nproject(demo C)\n"
PROGRAM = '#include <stdio.h>\nint main(void) { return puts("it ran") < 0; }\n'
GTEST = "#include <gtest/gtest.h>\nTEST(Demo, Works) {}\n"
# The image of test_first_project.py, so that no other need be made.
PACKAGES = ["ccache", "cmake", "g++", "libgmock-dev", "libgtest-dev", "make"]
MODEL = (REPOSITORY / "examples/tosa/int8.mlir").read_text()


@pytest.fixture
def init(host_project, monkeypatch, capsys):
    """Files -> what init printed, and the suites that it wrote."""
    monkeypatch.chdir(host_project.root)

    def init(files, *arguments, expect=0):
        for name, text in files.items():
            host_project.write(name, text)
        assert main(["init", *arguments]) == expect
        matrix = host_project.root / "matrix.toml"
        suites = tomllib.loads(matrix.read_text())["suite"] if matrix.exists() else None
        return "".join(capsys.readouterr()), suites

    return init


def run_natively(project):
    """The commands that init wrote, with no chip under them. Gives the cases that passed, and the log."""
    matrix = project.root / "matrix.toml"
    assert load_matrix(matrix).cells
    text = re.sub(r"(?m)^over = .*", "", matrix.read_text())
    matrix.write_text(re.sub(r"(?m)^apt = .*", f"apt = {PACKAGES}", text))
    project.run()
    (cell,) = load_matrix(matrix).cells
    cases = project.record(cell.slug)["cases"]
    return [case["name"] for case in cases if case["status"] == "passed"], project.log(cell.slug)


@pytest.fixture
def in_containers(host_project, engine):
    del host_project.env["PROOFMATRIX_RUNTIME"]
    return host_project


def test_ctest_behind_an_option_and_in_a_folder(init, in_containers):
    said, suites = init(
        {
            "CMakeLists.txt": CMAKE
            + """
                option(DEMO_BUILD_TESTS "Tests (#1)" OFF)
                option(DEMO_NO_TESTS "" OFF)
                if(DEMO_BUILD_TESTS AND NOT DEMO_NO_TESTS)
                  add_subdirectory("my tests")
                endif()
            """,
            "my tests/CMakeLists.txt": "enable_testing()\nadd_executable(a a.c)\nADD_TEST(one a)",
            "my tests/a.c": PROGRAM,
            "Makefile": "test:\n",
        }
    )
    assert said.startswith("found CMake, ctest\n")
    assert suites["ctest"]["apt"] == ["ccache", "cmake", "g++", "make"]
    assert run_natively(in_containers)[0] == ["one"]


def test_cmake_with_googletest_and_no_ctest(init, in_containers):
    _, suites = init(
        {
            "CMakeLists.txt": CMAKE + "# add_test(NAME x COMMAND x)\nadd_subdirectory(t)\n",
            "t/CMakeLists.txt": """
                enable_language(CXX)
                find_package(GTest REQUIRED)
                add_executable(test_tool tool.c)
                add_executable(${PROJECT_NAME}_unit a.cpp)
                target_link_libraries(${PROJECT_NAME}_unit
                  PRIVATE GTest::gtest_main)
            """,
            "t/tool.c": "int main(void) { return 1; }",
            "t/a.cpp": GTEST,
        }
    )
    assert suites["tests"]["apt"] == PACKAGES
    assert run_natively(in_containers)[0] == ["Works"]


@pytest.mark.parametrize("needs", ["a", "$(patsubst %.c,%,$(wildcard *.c))"])
def test_make_compiles_in_build_and_only_tests_in_run(init, in_containers, needs):
    makefile = (
        f".PHONY: check unit\nnothing:\ncheck: CFLAGS += -g\ncheck: \\\n unit\n"
        f"unit: {needs}\n\ttest $$MATRIX_CELL\n\t./a\n"
        'a: a.c\n\ttest -z "$$MATRIX_CELL"\n\t$(CC) a.c -o a\n'
    )
    init({"Makefile": makefile, "a.c": PROGRAM})
    assert "it ran" in run_natively(in_containers)[1]


def test_make_with_googletest(init, in_containers):
    makefile = "test: a\n\t./a\na: a.cpp\n\t$(CXX) a.cpp -o a -lgtest_main -lgtest\n"
    _, suites = init({"Makefile": makefile, "a.cpp": GTEST})
    assert "libgtest-dev" in suites["tests"]["apt"]
    assert run_natively(in_containers)[0] == ["Works"]


SIMD = {"k.c": 'int has(void) { return __builtin_cpu_supports("avx2") + HAVE_AVX512_VNNI; }'}
CTEST = CMAKE + "add_executable(unit t.c)\nadd_test(NAME a COMMAND unit)\n"
LINKS = CTEST + "target_link_libraries(unit demo::k)\nadd_library(demo::k ALIAS k)\n"
UNIT = ["matrix-build/**/unit"]


@pytest.mark.parametrize(
    ("files", "code", "must_cover"),
    [
        ({"CMakeLists.txt": CTEST}, UNIT, UNIT),
        ({"CMakeLists.txt": CTEST + "add_executable(other_test o.c)"}, None, None),
        (
            {"CMakeLists.txt": LINKS + "add_library(k k.c)\nadd_library(idle i.c)"},
            UNIT,
            ["matrix-build/**/libk.a"],
        ),
        ({"CMakeLists.txt": LINKS + "if(X)\nadd_library(k k.c)\nendif()"}, UNIT, UNIT),
        (
            {
                "CMakeLists.txt": LINKS
                + "add_library(k SHARED k.c)\nset_target_properties(k PROPERTIES OUTPUT_NAME z)"
            },
            *[["matrix-build/**/libz.so"]] * 2,
        ),
        ({"Makefile": "L = out/libk.so\ncheck: t data\nt: t.c $(L)\n$(L): k.o"}, *[["out/libk.so"]] * 2),
        ({"Makefile": "check: k run.sh\n"}, ["k"], ["k"]),
        ({"go.mod": "", "a_test.go": "", "b/b_test.go": "", "b/b.s": ""}, *[["matrix-build/b/go.test"]] * 2),
        ({"Cargo.toml": "package.name = 'a'", "src/main.rs": "use std::arch::asm;"}, None, None),
    ],
)
def test_the_files_that_hold_the_kernels_are_named_where_the_build_tells(
    init, host_project, files, code, must_cover
):
    said, suites = init(files | SIMD)
    (suite,) = suites.values()
    assert (suite.get("code"), suite.get("must_cover")) == (code, must_cover)
    assert (suite.get("must_run") == ["*"], "Name your library" in said) == (bool(must_cover), not must_cover)
    cells = load_matrix(host_project.root / "matrix.toml").cells
    assert [cell.axes["tier"] for cell in cells] == ["hsw", "skx", "clx"]


def test_a_project_without_vector_code_gets_no_keys_that_would_fail(init):
    assert "must_run" not in init({"CMakeLists.txt": CTEST, "t.c": PROGRAM})[1]["ctest"]


def test_pytest(init, host_project):
    _, suites = init({"tests/test_it.py": "def test_one(): pass", "Makefile": "test:\n\tpytest\n"})
    assert suites["pytest"]["apt"] == ["python3-pytest"]
    host_project.env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    assert run_natively(host_project)[0] == ["test_one"]


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        ({"requirements.txt": "numpy"}, "-r requirements.txt"),
        ({"setup.py": ""}, "-e ."),
        ({"pyproject.toml": "[project.optional-dependencies]\ntest = []\ndev = []"}, "-e '.[test]'"),
        ({"pyproject.toml": "dependency-groups.dev = ['a>1', { include-group = 'b' }]"}, "'a>1'"),
        ({"pyproject.toml": "not TOML"}, "-e ."),
    ],
)
def test_pip_installs_what_a_python_project_states(init, files, installs):
    _, suites = init({"test_it.py": "", **files})
    assert suites["pytest"]["build"].endswith(f"pip install pytest {installs}\n")


def test_only_tosa_models_are_taken(init, host_project):
    files = dict.fromkeys(["a.mlir", "nets [v2]/b.mlir", "nets [v2]/c.mlir", "mixed/d.mlir"], MODEL)
    said, suites = init({**files, "mixed/linalg.mlir": "module {}", "third_party/e.mlir": MODEL})
    assert said.startswith("found 4 TOSA models\n")
    assert list(filter(matcher(suites["models"]["models"]), [*files, "mixed/linalg.mlir"])) == list(files)
    (cell,) = load_matrix(host_project.root / "matrix.toml").cells
    assert cell.id.startswith("models(1.0+INT")


def test_what_cannot_be_guessed_is_said(init):
    lists = CMAKE + "find_package(Rare REQUIRED)\nfind_package(Maybe)\nadd_compile_options(-march=native)\n"
    said, _ = init({"CMakeLists.txt": lists, "out/CMakeCache.txt": "", "out/test_dependency.py": ""})
    for words in ("packages of Rare.", "-march=native", "ignore out/", "Set `run` in [suite.tests]"):
        assert words in said


def test_cmake_lists_tests_on_the_chip_and_uses_the_systems_googletest(init):
    lists = 'option(X_SYSTEM_GTEST "" OFF)\nfind_package(Own REQUIRED)\ngtest_discover_tests(t)\n'
    said, suites = init({"CMakeLists.txt": CMAKE + lists, "cmake/FindOwn.cmake": ""})
    assert (
        "-DX_SYSTEM_GTEST=ON -DCMAKE_GTEST_DISCOVER_TESTS_DISCOVERY_MODE=PRE_TEST" in suites["ctest"]["build"]
    )
    assert "Own" not in said


def test_an_empty_project_gets_a_file_that_says_what_it_lacks(init, host_project):
    init({})
    assert "has no command to run" in host_project.call("list", expect=2)
    matrix = host_project.root / "matrix.toml"
    matrix.write_text(matrix.read_text().replace("# run = ", "run = "))
    assert "tests(spr)" in host_project.call("--list", module="nox", expect=0)


def test_nothing_is_overwritten(init, host_project):
    mine = "suite.mine.run = 'true'"
    for _ in range(2):
        said, _ = init({"matrix.toml": mine, "test_it.py": ""})
        assert "kept matrix.toml" in said
        assert (host_project.root / "matrix.toml").read_text() == mine
        assert (host_project.root / "noxfile.py").read_text() == NOXFILE


def test_a_noxfile_keeps_its_bytes_and_its_sessions(init, host_project):
    mine = "import nox\r\n# register_sessions() é\r\n@nox.session\r\ndef pytest(session): pass".encode()
    noxfile = host_project.root / "noxfile.py"
    noxfile.write_bytes(mine)
    init({"test_it.py": ""})
    assert noxfile.read_bytes().startswith(mine)
    assert b"\n" not in noxfile.read_bytes().replace(b"\r\n", b"")
    listed = host_project.call("--list", module="nox", expect=0)
    assert "* pytest\n" in listed
    assert "* matrix-pytest(spr)" in listed


def test_a_session_that_ours_would_replace_is_left_alone(init, host_project):
    mine = "import nox\n@nox.session(name='gate')\ndef check(session): pass\n"
    assert "rename its session gate" in init({"noxfile.py": mine})[0]
    assert (host_project.root / "noxfile.py").read_text() == mine


def test_a_broken_noxfile_stops_it_before_anything_is_written(init):
    said, suites = init({"noxfile.py": "import nox\ndef (:"}, expect=2)
    assert said.startswith("error: noxfile.py:2: this is not valid Python")
    assert suites is None


def test_another_file_in_another_folder(init, host_project):
    said, _ = init({"sub/test_it.py": ""}, "-f", "sub/it's mine.toml")
    assert shlex.split(said.splitlines()[-1]) == ["next:", "proofmatrix", "run", "-f", "sub/it's mine.toml"]
    assert "pytest(hsw)" in host_project.call("--list", "-f", "sub/noxfile.py", module="nox", expect=0)


@pytest.mark.parametrize(("file", "cause"), [(".", "is a folder"), ("absent/m.toml", "does not exist")])
def test_a_wrong_file_is_refused(init, file, cause):
    assert cause in init({}, "-f", file, expect=2)[0]


@pytest.mark.parametrize(
    ("recorded", "expected"),
    [
        (None, Origin("proofmatrix==1.2")),
        (
            {"url": "https://me:secret@example.org/p.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            Origin("git+https://example.org/p.git@abc"),
        ),
        ({"url": "https://example.org/p.whl?key=secret"}, Origin("https://example.org/p.whl")),
        ({"url": "file:///p.whl", "archive_info": {}}, Origin("file:///p.whl", is_local=True)),
    ],
)
def test_ci_installs_from_where_this_copy_came(tmp_path, recorded, expected):
    (tmp_path / "METADATA").write_text("Name: proofmatrix\nVersion: 1.2\n")
    if recorded:
        (tmp_path / "direct_url.json").write_text(json.dumps(recorded))
    assert origin_of(PathDistribution(tmp_path)) == expected
