"""Each axis's tools over bases that are not our default."""

import base64
import io
import subprocess
import tarfile
import uuid

import docker
import pytest

from tests.containers.three_axes import TIER, TOSA, WAVE, compile_kernel, write_cells
from tests.needs import require_program, require_root
from tests.support import report

BOOKWORM, DEFAULT = "debian:bookworm-slim", "debian:trixie-slim"
SHELL_AND_LIBRARIES = "/bin/sh $(ldd /bin/sh | grep -o '/[^ ]*')"


@pytest.fixture(scope="module")
def kernel(engine, bochs_image):
    return compile_kernel(engine, bochs_image)


@pytest.fixture
def base_from(engine):
    """Makes a base of a tar file's bytes. It goes afterwards, with all that was built on it."""
    names = []

    def make(content):
        names.append(f"proofmatrix-test/base:{uuid.uuid4().hex}")
        engine.api.import_image_from_data(content, *names[-1].split(":"))
        return names[-1]

    yield make
    for name in names:
        remove_with_descendants(engine, engine.images.get(name).id, engine.api.images(all=True))


def remove_with_descendants(engine, image, all_images):
    for child in (other["Id"] for other in all_images if other["ParentId"] == image):
        remove_with_descendants(engine, child, all_images)
    engine.api.remove_image(image, force=True, noprune=True)


@pytest.fixture
def bookworm(engine, base_from):
    """Pulled where a registry answers, and else bootstrapped."""
    try:
        if not engine.images.list(BOOKWORM):
            engine.images.pull(BOOKWORM)
        return BOOKWORM
    except docker.errors.APIError:
        require_root("bootstrapping Debian")
        program = require_program("mmdebstrap", "mmdebstrap", "debian-archive-keyring")
        return base_from(subprocess.check_output([program, "--quiet", "--variant=essential", "bookworm"]))


@pytest.fixture
def busybox(base_from, tmp_path):
    """One file, and not even /tmp. The package is only unpacked: installing it may remove another."""
    require_program("apt-get", "apt")
    fetch = (
        "apt-get -qq download busybox-static || { apt-get -qq update; apt-get -qq download busybox-static; }"
    )
    subprocess.run(f"{fetch}; dpkg -x busybox-static_*.deb unpacked", shell=True, cwd=tmp_path, check=True)
    return base_from(only(next(tmp_path.glob("unpacked/**/bin/busybox")), "bin/sh"))


def only(path, name):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        archive.add(path, name)
    return content.getvalue()


def cut_from_default(engine, files):
    command = ["sh", "-c", f"tar -ch {files} 2>/dev/null | base64 -w4000"]
    return base64.b64decode(engine.containers.run(DEFAULT, command, remove=True))


def assert_tier_and_tosa_pass_and_wave_says(project, words):
    assert project.verdict(TIER) == project.verdict(TOSA) == ("passed", "")
    assert project.junit()["kernel(spr)"]["witness.VPDPBUSD"] == "1"
    verdict, reason = project.verdict(WAVE)
    assert verdict == "unavailable"
    assert words in reason


def test_bookworm_runs_tier_and_tosa_and_is_too_old_for_the_software_driver(docker_project, kernel, bookworm):
    write_cells(docker_project, kernel, bookworm)
    docker_project.run()
    assert_tier_and_tosa_pass_and_wave_says(
        docker_project, "needs glibc 2.38 or newer, and its image has glibc 2.36"
    )


def test_bookworm_has_pipefail_through_bash_and_refuses_a_pipe_without_it(docker_project, bookworm):
    docker_project.write("known", report("a", "bad:failure"))
    docker_project.matrix(f"""
        axes.tier = ["hsw"]
        defaults = {{ image = "{bookworm}", witness = [] }}
        [suite]
        setup = {{ setup = "false | cat", run = "true" }}
        wrapped = {{ over = "tier", run = ["true | cat", "false | cat"] }}
        unwrapped = {{ over = "tier", wrap = false, run = '"$MATRIX_LAUNCHER" false | cat' }}
        no-bash = {{ setup = "rm /bin/bash", run = "false || true" }}
        no-bash-pipe = {{ setup = "rm /bin/bash", run = "true | cat" }}
        [suite.expected]
        over = "tier"
        run = ["cp known r.xml; false", "true | cat"]
        junit = "r.xml"
        xfail.bad = "known"
    """)
    docker_project.run(expect=1)
    assert docker_project.verdict("setup")[0] == "error"
    assert docker_project.verdict("wrapped-hsw") == ("failed", "step 2 of run exited with status 1")
    assert docker_project.verdict("unwrapped-hsw") == ("failed", "run exited with status 1")
    assert docker_project.verdict("expected-hsw") == docker_project.verdict("no-bash") == ("passed", "")
    verdict, reason = docker_project.verdict("no-bash-pipe")
    assert (verdict, "install bash" in reason) == ("unavailable", True)


def test_busybox_has_pipefail(docker_project, busybox):
    suites = "suite.bad.run = 'false | true'\nsuite.good.run = ['true | true', 'true']"
    docker_project.matrix(f"defaults.image = '{busybox}'\n{suites}")
    docker_project.run(expect=1)
    assert [docker_project.verdict(name)[0] for name in ("bad", "good")] == ["failed", "passed"]


def test_busybox_runs_tier_and_tosa_and_has_no_glibc_and_no_apt(docker_project, kernel, busybox):
    more = """
        suite.scratch.run = 'echo >"$TMPDIR/file"'
        suite.packages = { apt = "make", run = "true" }
    """
    write_cells(docker_project, kernel, busybox, more)
    docker_project.run(expect=3)
    assert_tier_and_tosa_pass_and_wave_says(docker_project, "needs glibc 2.38 or newer, and its image has no")
    assert docker_project.verdict("scratch") == ("passed", "")
    assert docker_project.verdict("packages")[0] == "error"
    assert "this base has no apt-get" in docker_project.log("packages")


def test_a_shell_with_no_other_program_serves_tosa_and_tier_names_what_it_misses(
    docker_project, kernel, engine, base_from
):
    write_cells(docker_project, kernel, base_from(cut_from_default(engine, SHELL_AND_LIBRARIES)))
    docker_project.run("kernel", "models", expect=3)
    assert docker_project.verdict(TOSA) == ("passed", "")
    verdict, reason = docker_project.verdict(TIER)
    assert verdict == "error"
    assert "mkdir" in reason + docker_project.log(TIER)


@pytest.mark.parametrize(
    ("file", "words"),
    [("/etc/passwd", "has no /bin/sh"), ("/bin/sh", "/bin/sh cannot start: its loader is missing")],
)
def test_with_no_working_shell_every_cell_blames_the_base(
    docker_project, kernel, engine, base_from, file, words
):
    more = """
        suite.plain.run = "true"
        suite.built = { build = "true", run = "true" }
        suite.set-up = { setup = "true", run = "true" }
    """
    write_cells(docker_project, kernel, base_from(cut_from_default(engine, file)), more)
    docker_project.run(expect=3)
    for slug in (TIER, WAVE, TOSA, "plain", "built", "set-up"):
        verdict, reason = docker_project.verdict(slug)
        assert (verdict, words in reason) == ("error", True), reason


def test_a_shell_for_another_processor_is_the_bases_fault(docker_project, base_from, tmp_path):
    # An ELF header for a machine that no emulator claims.
    (shell := tmp_path / "sh").write_bytes(b"\x7fELF\2\1\1" + bytes(9) + b"\2\0\xff\xfe" + bytes(108))
    shell.chmod(0o755)
    docker_project.matrix(f"suite.s = {{ image = '{base_from(only(shell, 'bin/sh'))}', run = 'true' }}")
    assert "/bin/sh cannot start: it is not a program for this processor" in docker_project.run(expect=3)
