"""The page shows each TOSA target's operators against its types."""

from tests.tosa.samples import F32


def test_a_target_shows_what_is_used_unused_and_required(docker_project, page):
    docker_project.write("m.mlir", F32)
    docker_project.matrix("""
        axes.tosa = "1.0+FP"
        suite.s = { over = "tosa", models = "m.mlir", must_use = "tosa.exp:f16" }
    """)
    docker_project.run()
    page.goto((docker_project.root / "matrix-results/report.html").as_uri())

    def line(operator):
        return page.locator(".units tr", has=page.get_by_role("rowheader", name=operator, exact=True))

    assert line("tosa.abs").inner_text().split() == ["tosa.abs", "unused", "✓", "1", "m.mlir"]
    assert line("tosa.exp").inner_text().split() == ["tosa.exp", "✗", "required", "unused"]
    assert line("tosa.clz").count() == 0
