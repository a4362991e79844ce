#!/bin/bash
# Runs ggml's own tests of its reductions and scans, and writes their results to report.xml.
# Arguments go to test-backend-ops, whose exit status this keeps.

/usr/libexec/*/ggml/*/test-backend-ops test -o SUM_ROWS,CUMSUM,ARGMAX,MEAN "$@" | tee ggml.log
status=${PIPESTATUS[0]}
awk -f "$(dirname "$0")/junit.awk" ggml.log > report.xml || exit
exit "$status"
