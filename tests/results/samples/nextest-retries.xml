<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="7" failures="2" errors="0" uuid="6be15ca5-4c7a-4e90-bb8f-8233d619b296" timestamp="2026-12-25T19:45:57.166+00:00" time="0.140">
    <testsuite name="r" tests="3" disabled="0" errors="0" failures="1">
        <testcase name="ok" classname="r" timestamp="2026-12-25T19:45:57.167+00:00" time="0.018">
        </testcase>
        <testcase name="panics" classname="r" timestamp="2026-12-25T19:45:57.167+00:00" time="0.019">
        </testcase>
        <testcase name="plain" classname="r" timestamp="2026-12-25T19:45:57.192+00:00" time="0.020">
            <failure message="thread &apos;plain&apos; (21904) panicked at src/lib.rs:6:22" type="test failure with exit code 101">thread &apos;plain&apos; (21904) panicked at src/lib.rs:6:22:
assertion `left == right` failed
  left: 1
 right: 2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <rerunFailure timestamp="2026-12-25T19:45:57.215+00:00" time="0.025" message="thread &apos;plain&apos; (21908) panicked at src/lib.rs:6:22" type="test failure with exit code 101">thread &apos;plain&apos; (21908) panicked at src/lib.rs:6:22:
assertion `left == right` failed
  left: 1
 right: 2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test plain ... FAILED

failures:

failures:
    plain

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;plain&apos; (21908) panicked at src/lib.rs:6:22:
assertion `left == right` failed
  left: 1
 right: 2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test plain ... FAILED

failures:

failures:
    plain

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.01s

</system-out>
            <system-err>
thread &apos;plain&apos; (21904) panicked at src/lib.rs:6:22:
assertion `left == right` failed
  left: 1
 right: 2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
    </testsuite>
    <testsuite name="r::crash" tests="4" disabled="0" errors="0" failures="1">
        <testcase name="a_ok" classname="r::crash" timestamp="2026-12-25T19:45:57.186+00:00" time="0.020">
        </testcase>
        <testcase name="abort" classname="r::crash" timestamp="2026-12-25T19:45:57.206+00:00" time="0.024">
            <failure message="process aborted with signal 6 (SIGABRT)" type="test abort">process aborted with signal 6 (SIGABRT)</failure>
            <rerunFailure timestamp="2026-12-25T19:45:57.233+00:00" time="0.012" message="process aborted with signal 6 (SIGABRT)" type="test abort">process aborted with signal 6 (SIGABRT)
                <system-out>
running 1 test
</system-out>
                <system-err></system-err>
            </rerunFailure>
            <system-out>
running 1 test
</system-out>
            <system-err></system-err>
        </testcase>
        <testcase name="later" classname="r::crash" timestamp="2026-12-25T19:45:57.245+00:00" time="0.032">
        </testcase>
        <testcase name="flaky" classname="r::crash" timestamp="2026-12-25T19:45:57.281+00:00" time="0.025">
            <flakyFailure timestamp="2026-12-25T19:45:57.242+00:00" time="0.036" message="thread &apos;flaky&apos; (21920) panicked at tests/crash.rs:2:98" type="test failure with exit code 101">thread &apos;flaky&apos; (21920) panicked at tests/crash.rs:2:98:
explicit panic
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test flaky ... FAILED

failures:

failures:
    flaky

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;flaky&apos; (21920) panicked at tests/crash.rs:2:98:
explicit panic
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </flakyFailure>
        </testcase>
    </testsuite>
</testsuites>
