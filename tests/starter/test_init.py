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
PACKAGES = ["ccache", "cmake", "g++", "libgmock-dev", "libgtest-dev", "ninja-build"]
WITH_MAKE = ["ccache", "g++", "libgmock-dev", "libgtest-dev", "make"]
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


def run_natively(project, packages=PACKAGES):
    """The commands that init wrote, with no chip under them. Gives the cases that passed, and the log."""
    matrix = project.root / "matrix.toml"
    assert load_matrix(matrix).cells
    text = re.sub(r"(?m)^(over|checks) = .*", "", matrix.read_text())
    matrix.write_text(re.sub(r"(?m)^apt = .*", f"apt = {packages}", text))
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
    assert suites["ctest"]["apt"] == ["ccache", "cmake", "g++", "ninja-build"]
    assert run_natively(in_containers)[0] == ["one"]


@pytest.mark.parametrize("needs", ["a", "$(patsubst %.c,%,$(wildcard *.c))"])
def test_make_compiles_in_build_and_only_tests_in_run(init, in_containers, needs):
    makefile = (
        f".PHONY: check unit\nnothing:\ncheck: CFLAGS += -g\ncheck: \\\n unit\n"
        f"unit: {needs}\n\ttest $$MATRIX_CELL\n\t./a\n"
        'a: a.c\n\ttest -z "$$MATRIX_CELL"\n\t$(CC) a.c -o a\n'
    )
    init({"Makefile": makefile, "a.c": PROGRAM})
    assert "it ran" in run_natively(in_containers, WITH_MAKE)[1]


def test_make_with_googletest(init, in_containers):
    makefile = "test: a\n\t./a\na: a.cpp\n\t$(CXX) a.cpp -o a -lgtest_main -lgtest\n"
    _, suites = init({"Makefile": makefile, "a.cpp": GTEST})
    assert suites["tests"]["apt"] == WITH_MAKE
    assert run_natively(in_containers, WITH_MAKE)[0] == ["Works"]


CTEST = CMAKE + "add_executable(unit t.c)\nadd_test(NAME a COMMAND unit)\n"
SIMD = {"k.c": 'int has(void) { return __builtin_cpu_supports("avx2") + HAVE_AVX512_VNNI; }'}
VULKAN = {"CMakeLists.txt": CTEST + "find_package(Vulkan REQUIRED)\n"}


def test_the_built_files_are_left_to_say_where_the_kernels_are(init, host_project):
    lists = CTEST + "add_library(k SHARED k.c)\nset_target_properties(k PROPERTIES OUTPUT_NAME k-win)"
    _, suites = init({"CMakeLists.txt": lists, **SIMD})
    assert suites["ctest"].keys().isdisjoint(["code", "must_cover", "must_run"])
    assert suites["ctest"]["checks"] == ["bounds"]
    cells = load_matrix(host_project.root / "matrix.toml").cells
    assert [cell.axes["tier"] for cell in cells] == ["hsw", "skx", "clx"]


@pytest.mark.parametrize(
    ("files", "axes"),
    [
        (VULKAN, {"ctest": ["wave"]}),
        (VULKAN | SIMD, {"ctest": ["tier"], "ctest-wave": ["wave"]}),
        ({"CMakeLists.txt": CTEST + "# Vulkan may follow."}, {"ctest": ["tier"]}),
        ({"Cargo.toml": "[dependencies]\nwgpu = '1'"}, {"cargo": ["wave"]}),
    ],
)
def test_a_vulkan_project_gets_a_wave_suite(init, host_project, files, axes):
    _, suites = init(files)
    assert {name: suite["over"] for name, suite in suites.items()} == axes
    for cell in load_matrix(host_project.root / "matrix.toml").cells:
        assert any("libvulkan" in package for package in cell.settings.apt) == ("wave" in cell.axes)
        assert "MATRIX_LAUNCHER" not in cell.settings.run


def test_pytests_own_settings_show_that_there_are_tests(init):
    assert "pytest" in init({"pyproject.toml": "[tool.pytest.ini_options]\npython_files = 'check.py'"})[1]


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


def test_what_cannot_be_guessed_is_said_and_what_may_be_off_is_not(init):
    lists = CMAKE + "if(X)\nfind_package(Java REQUIRED)\nadd_compile_options(-march=native)\nendif()"
    said, _ = init({"CMakeLists.txt": lists, "out/CMakeCache.txt": "", "out/test_dependency.py": ""})
    assert "ignore out/" in said and "Set `run` in [suite.tests]" in said
    assert "Java" not in said and "native" not in said


def test_cmake_lists_tests_on_the_chip(init):
    _, suites = init({"CMakeLists.txt": CMAKE + "gtest_discover_tests(t)\n"})
    assert "-DCMAKE_GTEST_DISCOVER_TESTS_DISCOVERY_MODE=PRE_TEST" in suites["ctest"]["build"]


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
