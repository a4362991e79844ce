"""A base that the user's Dockerfile makes, in a real container engine."""

import uuid

import pytest

from orchestrator.errors import BrokenError
from orchestrator.inputs.project import Project
from orchestrator.matrix import load_matrix
from orchestrator.remote.github.image_cache import ImageCache
from orchestrator.running.images import planned_images
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

BUILDING = "building ci/Dockerfile"
DOCKERFILE = """ARG V=trixie
FROM debian:${V}-slim AS first
COPY ci/data /copied
FROM debian:trixie-slim
COPY --from=first /copied /data
ENTRYPOINT ["false"]
"""


@pytest.fixture
def project(docker_project):
    docker_project.write("ci/Dockerfile", DOCKERFILE)
    docker_project.write("ci/data/word", f"first {uuid.uuid4()}", 0o600)
    docker_project.write("src/test.sh", "test ! -e ci && cat /data/word")
    docker_project.matrix('[suite.s]\ndockerfile = "ci/Dockerfile"\ninputs = "src"\nrun = "sh src/test.sh"')
    return docker_project


def cells_and_files(project):
    matrix = load_matrix(project.root / "matrix.toml")
    return matrix.cells, Project(matrix.root, matrix.path, matrix.results_folder())


def test_the_base_is_rebuilt_for_what_it_copies_and_for_nothing_else(project):
    assert "ci/Dockerfile" in project.run("--dry-run")
    assert "before their images are built" in project.call("doctor", expect=0)
    assert BUILDING in project.run() and "first" in project.log("s")
    assert "would run 0 of 1" in project.run("--resume", "--dry-run")

    project.write("src/other", "unrelated")
    assert BUILDING not in project.run()

    project.write("ci/data/word", f"second {uuid.uuid4()}")
    assert "stale" in project.call("gate", expect=1)
    assert BUILDING in project.run("--resume") and "second" in project.log("s")


@pytest.mark.parametrize(
    ("line", "said"), [("RUN echo it went $((6 * 7)); false", "it went 42"), ("RNU true", "line 2")]
)
def test_a_failed_build_is_an_error_with_its_output(project, line, said):
    project.write("ci/Dockerfile", f"FROM debian:trixie-slim AS only\n{line}\n")
    project.run(expect=3)
    verdict, reason = project.verdict("s")
    assert verdict == "error" and f"{BUILDING} failed" in reason
    assert said in reason + project.log("s")


def test_a_file_that_is_edited_while_the_run_waits_never_enters_the_base(project):
    runtime = open_runtime("docker")
    cells, files = cells_and_files(project)
    (image,) = planned_images(cells, runtime, files)
    project.write("ci/data/word", "edited")
    with pytest.raises(BrokenError, match="ci/data/word was changed"):
        runtime.build_image(image, Progress())
    assert runtime.find_image(image) is None


def test_the_cache_of_a_ci_names_the_base_without_building_it_and_brings_it_back(project, engine, tmp_path):
    runtime = open_runtime("docker")
    cells, files = cells_and_files(project)
    (image,) = planned_images(cells, runtime, files)
    key = ImageCache(cells, Progress(), files, ["base"]).keys()["key"]
    assert runtime.find_image(image) is None
    assert not ImageCache(cells, Progress(), files).keys()
    made = []
    for _ in range(2):
        ImageCache(cells, Progress(), files, ["base"]).fill(tmp_path / "cache")
        made.append(runtime.find_image(image))
        engine.images.remove(made[-1])
    assert made[0] == made[1]
    project.write("ci/data/word", "edited")
    assert ImageCache(cells, Progress(), files.anew(), ["base"]).keys()["key"] != key
