"""Real language runtimes on the translator: their own vector code proves nothing, and hides no crash."""

import pytest

KERNEL = """
TEXT ·add8(SB), 4, $0-8
	MOVQ values+0(FP), AX
	VMOVDQU (AX), Y0
	VPADDD Y0, Y0, Y0
	VMOVDQU Y0, (AX)
	VZEROUPPER
	NOTQ R15
	RET

TEXT ·lacksEMMS(SB), 4, $0-0
	MOVQ AX, M0
	RET
"""
PROGRAM = """
package main

import ("crypto/sha512"; "fmt"; "os"; "strings")

func add8(values *[8]int32)
func lacksEMMS()

func main() {
	fmt.Println(sha512.Sum512(make([]byte, 999))[0], strings.Count(strings.Repeat("ab", 99), "a"))
	if len(os.Args) > 1 {
		add8(&[8]int32{1})
	}
	if len(os.Args) > 2 {
		lacksEMMS()
	}
}
"""
MATRIX = """
axes.tier = ["snb", "hsw", "icx"]
[defaults]
over = "tier"
only = "tier=hsw"
witness = "AVX2"
[defaults.when."suite=go-*"]
apt = ["golang-go"]
build = "go build -ldflags=-s -o k . && go build -o debuggable ."
[defaults.when."suite=numpy*"]
apt = ["python3-onnxruntime", "python3-pytest"]
run = "python3 -c 'import numpy; numpy.exp(numpy.ones(9999, numpy.float32))'"

[suite]
go-runtime = { run = "./k", code = "k" }
go-debuggable = { run = "./debuggable" }
go-kernel = { run = "./k kernel", witness = ["AVX2", "AVX2 in main.add8"] }
go-state = { run = "./k kernel mmx" }
go-library = { run = "./k", witness = "AVX2 in crypto/*sha512.*" }
go-illegal = { run = "./k kernel 2>&1 | cat", only = "tier=snb", witness = "AVX" }
numpy-oracle = { code = "*.py", witness = "FMA >= 1000" }
numpy-itself = { code = "/usr/lib/python3/dist-packages/numpy", witness = "FMA >= 1000" }
java = { apt = ["default-jre-headless"], run = "java -version", only = "tier=icx", witness = "AVX512F" }
"""


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    project.write("go.mod", "module k\ngo 1.22\n")
    project.write("k.go", PROGRAM)
    project.write("k_amd64.s", KERNEL)
    project.write("ours.py", "")
    project.matrix(MATRIX)
    project.run(expect=1)
    return project


@pytest.mark.parametrize(
    ("slug", "verdict", "words"),
    [
        ("go-runtime-hsw", "unproven", "in k (Go's runtime)"),
        ("go-debuggable-hsw", "unproven", "in debuggable (Go's runtime)"),
        ("go-kernel-hsw", "passed", "AVX2 1, AVX2 in main.add8 1 from k"),
        ("go-state-hsw", "failed", "main.lacksEMMS returned with MMX still in use"),
        ("go-library-hsw", "passed", "from k"),
        ("go-illegal-snb", "failed", "illegal instruction VPADDD in main.add8 (k+0x"),
        ("numpy-oracle-hsw", "unproven", "(not in `code`)"),
        ("numpy-itself-hsw", "passed", "from _multiarray_umath"),
        ("java-icx", "unproven", "generated code (Java)"),
    ],
)
def test_the_verdict_and_its_words(ran, slug, verdict, words):
    record = ran.record(slug)
    (evidence,) = record["evidence"]
    assert (record["verdict"], evidence["facts"]["engine"]) == (verdict, "translator"), record["reason"]
    assert words in f"{record['reason']} {evidence['summary']}"
