"""From an empty CMake and googletest project to a gate that catches a broken dispatcher."""

import re
import subprocess

CMAKE = """
    cmake_minimum_required(VERSION 3.20)
    project(dot CXX)
    find_package(GTest REQUIRED)
    enable_testing()
    add_executable(dot_test dot.cpp dot_test.cpp)
    target_link_libraries(dot_test GTest::gtest_main)
    include(GoogleTest)
    gtest_discover_tests(dot_test)
"""
KERNELS = """
    #include <immintrin.h>

    [[gnu::target("avx512f,avx512vnni")]] static int vnni(const unsigned char* a, const signed char* b) {
      auto sums = _mm512_dpbusd_epi32(_mm512_setzero_si512(), _mm512_loadu_si512(a), _mm512_loadu_si512(b));
      return _mm512_reduce_add_epi32(sums);
    }

    static int plain(const unsigned char* a, const signed char* b) {
      int sum = 0;
      for (int i = 0; i < 64; ++i) sum += a[i] * b[i];
      return sum;
    }

    [[gnu::target("avx2"), gnu::flatten]] static int avx2(const unsigned char* a, const signed char* b) {
      return plain(a, b);
    }

    int dot(const unsigned char* a, const signed char* b) {
      return __builtin_cpu_supports("avx512vnni") ? vnni(a, b) : avx2(a, b);
    }
"""
TESTS = """
    #include <gtest/gtest.h>
    #include <vector>

    int dot(const unsigned char* a, const signed char* b);

    static int dot_of(unsigned char a, signed char b) {
      return dot(std::vector<unsigned char>(64, a).data(), std::vector<signed char>(64, b).data());
    }

    TEST(Dot, Small) { EXPECT_EQ(dot_of(2, 3), 384); }
    TEST(Dot, Extreme) { EXPECT_EQ(dot_of(255, -128), -2088960); }
"""


def passed_cases(project, slug):
    return sorted(case["name"] for case in project.record(slug)["cases"] if case["status"] == "passed")


def test_a_new_project_ends_green_and_a_broken_dispatcher_turns_the_gate_red(tier_project):
    project = tier_project
    project.write("CMakeLists.txt", CMAKE)
    project.write("dot.cpp", KERNELS)
    project.write("dot_test.cpp", TESTS)
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)

    assert project.call("init", expect=0).endswith("next: proofmatrix run\n")
    matrix = project.root / "matrix.toml"
    matrix.write_text(re.sub(r"(?m)^tier = .*", 'tier = ["hsw", "clx"]', matrix.read_text()))
    project.run(expect=1)
    assert [project.verdict(slug)[0] for slug in ("ctest-hsw", "ctest-clx")] == ["unproven"] * 2
    assert "AVX512_VNNI" in project.call("learn", "tier=*", expect=0)
    project.run()
    project.call("github", "workflow", expect=0)
    project.call("gate", expect=0)

    project.write("dot.cpp", KERNELS.replace("? vnni(", "? plain("))
    project.run(expect=1)
    for slug in ("ctest-hsw", "ctest-clx"):
        assert passed_cases(project, slug) == ["Dot.Extreme", "Dot.Small"]
    assert project.verdict("ctest-hsw")[0] == "passed"
    blocked = project.call("gate", expect=1)
    assert "ctest(clx): unproven" in blocked
    assert "AVX512_VNNI" in blocked
    # ctest runs on the chip too, so it must bring no vector code that could pass for the project's.
    (evidence,) = project.record("ctest-clx")["evidence"]
    ran = {each["name"] for each in evidence["coverage"]["features"] if each.get("ran_at")}
    assert ran <= {"SSE", "SSE2"}
