# Turns the output of test-backend-ops into JUnit. A case is a line such as
#   [CUMSUM] ERR = 7.3 > 0.0000001   CUMSUM(type=f32,ne=[127,5,4,3]): FAIL

function quoted(text) {
    gsub(/&/, "\\&amp;", text)
    gsub(/</, "\\&lt;", text)
    gsub(/"/, "\\&quot;", text)
    return "\"" text "\""
}

BEGIN { print "<testsuite>" }

{ gsub(/\033\[[0-9;]*m/, "") }  # colours

match($0, /  [A-Z][A-Z0-9_]*\(.*\): /) {
    name = substr($0, RSTART + 2, RLENGTH - 4)
    result = substr($0, RSTART + RLENGTH)
    if (result == "OK") outcome = ""
    else if (result ~ /^(not supported|skipping)/) outcome = "<skipped message=" quoted(result) "/>"
    else outcome = "<failure message=" quoted(substr($0, 1, RSTART - 1) result) "/>"
    print "<testcase classname=\"ggml\" name=" quoted(name) ">" outcome "</testcase>"
}

END { print "</testsuite>" }
