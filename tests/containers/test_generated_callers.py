"""Generated code that only other people's code calls is not the project's, unless `code` says so."""

ASK_CPUID = """
    import ctypes, mmap

    page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    # xor eax, eax; cpuid; ret. It clobbers RBX, as py-cpuinfo's does.
    page.write(bytes.fromhex("31c0 0fa2 c3"))
    assert ctypes.CFUNCTYPE(ctypes.c_uint)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()
"""
MATRIX = """
    [axes]
    tier = ["hsw"]

    [defaults]
    over = ["tier"]
    apt = ["python3"]
    run = "python3 ask.py"
    witness = []

    [suite.default]

    [suite.named]
    code = ["<generated>"]
"""


def test_a_stub_under_ctypes_is_blamed_only_when_named(docker_project):
    docker_project.write("ask.py", ASK_CPUID)
    docker_project.matrix(MATRIX)
    docker_project.run(expect=1)
    assert docker_project.verdict("default-hsw") == ("passed", "")
    verdict, reason = docker_project.verdict("named-hsw")
    assert verdict == "failed"
    assert "rbx" in reason
