"""What `init` writes for a project that has Arm or RISC-V kernels."""

import tomllib

import pytest

from orchestrator.matrix import load_matrix

KERNELS = "#include <arm_sve.h>\n#include <riscv_vector.h>\nint has_avx2;\n"
FOREIGN = ["neoverse-v2", "a64fx", "rva23+vlen128", "rva23+vlen256"]


def init(project, files):
    for name, text in {"kernels.c": KERNELS, **files}.items():
        project.write(name, text)
    said = project.call("init", expect=0)
    path = project.root / "matrix.toml"
    matrix = tomllib.loads(path.read_text())
    (suite,) = matrix["suite"].values()
    return said, suite, [cell.axes["tier"] for cell in load_matrix(path).cells]


def test_a_make_project_gets_its_chips_and_their_libraries(host_project):
    makefile = "CC = gcc\ntest: t\n\t./t\nt: kernels.c\n\t$(CC) $< -o $@ -lgtest\n"
    said, suite, chips = init(host_project, {"Makefile": makefile})
    assert chips == ["hsw", *FOREIGN]
    assert {"libgtest-dev:{arch}", "make"} <= set(suite["apt"])
    assert "Change its `=` to `?=`" in " ".join(said.split())


def test_debians_pytest_comes_from_a_sysroot(host_project):
    _, suite, chips = init(host_project, {"test_it.py": ""})
    assert (suite["sysroot"], "apt" in suite, chips) == (["python3-pytest"], False, ["hsw", *FOREIGN])


def test_a_suite_that_pip_installs_stays_on_x86(host_project):
    _, _, chips = init(host_project, {"test_it.py": "", "requirements.txt": "numpy\n"})
    assert chips == ["hsw"]


@pytest.mark.parametrize(
    ("source", "chips"),
    [("vaddq_u8(a, b)", ["cortex-a53"]), ("vdotq_u32(a, b, c)", ["cortex-a53", "neoverse-n1"])],
)
def test_plain_neon_gets_a_chip_on_which_no_better_kernel_can_hide_it(host_project, source, chips):
    files = {"kernels.c": f"#include <arm_neon.h>\n{source}\n", "test_it.py": ""}
    assert init(host_project, files)[2] == chips
    assert "# cortex-a53 (Cortex-A53) tests NEON.\n" in (host_project.root / "matrix.toml").read_text()


OTHERS = "#include <altivec.h>\n#include <vecintrin.h>\n#include <lasxintrin.h>\n// -mfpu=neon\n"


@pytest.mark.parametrize(("library", "last"), [("", ["la464"]), ("-lgtest", [])])
def test_loongarch_is_left_out_only_where_debian_lacks_its_packages(host_project, library, last):
    makefile = f"test: t\n\t./t\nt: kernels.c\n\t$(CC) $< -o $@ {library}\n"
    chips = init(host_project, {"kernels.c": OTHERS, "Makefile": makefile})[2]
    assert chips == ["power8", "z13", "cortex-a9", *last]
