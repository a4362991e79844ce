"""What `init` makes of Meson, of CMake's options, and of a Makefile that it cannot use."""

import re
import tomllib

import pytest

from orchestrator.cli import main

MESON = {
    "meson.build": """
project('demo', 'c')  # test('commented', out)
kernels = library('k', 'k.c', version : '1.2.3')
idle = static_library('idle', 'k.c')
k_dep = declare_dependency(link_with : kernels, dependencies : dependency('threads'))
if get_option('tests')
  subdir('t')
endif
""",
    "meson.options": "option('tests', type : 'boolean', value : false)",
    "k.c": 'int has(void) { return __builtin_cpu_supports("avx2") >= 0; }',
    "t/meson.build": "unit = executable('unit', 'u.c',\n dependencies : k_dep, build_by_default : false)\n"
    "test('one', unit)",
    "t/u.c": "int has(void);\nint main(void) { return !has(); }",
    "subprojects/other/meson.build": "other = dependency('rare')",
}


@pytest.fixture
def init(host_project, monkeypatch, capsys):
    """Write the files, and return what init printed and the only suite that it wrote."""
    monkeypatch.chdir(host_project.root)

    def init(files):
        for name, text in files.items():
            host_project.write(name, text)
        assert main(["init"]) == 0
        (suite,) = tomllib.loads((host_project.root / "matrix.toml").read_text())["suite"].values()
        return capsys.readouterr().out, suite

    return init


def test_meson_builds_first_and_reports_its_tests(init, host_project, engine):
    said, _ = init(MESON)
    assert said.startswith("found Meson\n") and "rare" not in said
    matrix = host_project.root / "matrix.toml"
    text = re.sub(r"(?m)^checks = .*", "artifacts = '**/libk.so'", matrix.read_text())
    matrix.write_text(re.sub(r"(?m)^over = .*", "", text))
    host_project.run("--runtime", "docker")
    (case,) = host_project.record("meson")["cases"]
    assert case["name"].endswith("one") and case["status"] == "passed"
    assert list(host_project.root.glob("matrix-results/cells/meson/**/libk.so"))


def test_cmake_turns_on_the_projects_own_tests_and_not_a_dependencys(init):
    _, suite = init(
        {
            "CMakeLists.txt": "project(demo C)\nadd_test(a a)\n"
            "cmake_dependent_option(DEMO_TESTING x OFF UNIX OFF)\n"
            'option(WITH_TESTS "" OFF)\nif(${WITH_TESTS} AND HAVE_TEST)\nendif()',
            "dependencies/tbb/CMakeLists.txt": 'option(TBB_TEST OFF "")\nFetchContent_MakeAvailable(TBB)',
            "deps/z/CMakeLists.txt": 'project(z)\noption(BUILD_TESTS "" OFF)\nif(BUILD_TESTS)\nendif()',
        }
    )
    assert re.findall(r"-D(\w+)=ON", suite["build"]) == ["DEMO_TESTING", "WITH_TESTS"]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"Makefile": "all: a\n", "a.c": ""}, "no target check, test or tests"),
        ({"Makefile": "test:\n", "vendor/a.c": ""}, "a Makefile with C, C++ or assembly"),
        ({"c/Makefile": "test:\n", "c/a.c": ""}, "beside the matrix file"),
        ({"Makefile.in": "test:\n", "a.c": ""}, "set the suite's `apt` and `build`"),
    ],
)
def test_it_says_why_a_makefile_cannot_be_used(init, files, reason):
    assert reason in init(files)[0]


def test_it_says_nothing_against_a_makefile_that_works(init):
    assert "Makefile" not in init({"Makefile": "check: a\n", "a.c": ""})[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_build_file_from_windows_is_read(init, host_project, encoding):
    (host_project.root / "CMakeLists.txt").write_text(
        "project(d C)\nadd_test(a a)\n", encoding, newline="\r\n"
    )
    assert init({})[0].startswith("found CMake, ctest\n")
