<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite errors="0" failures="2" tests="3" hostname="tbd" time="0.000" timestamp="2026-12-25T11:59:38Z">
    <testcase classname="k.global" name="passes" time="0.000" status="run"/>
    <testcase classname="k.global" name="fails" time="0.000" status="run">
      <failure message="1 == 2" type="CHECK">
FAILED:
  CHECK( 1 == 2 )
at k.cpp:5
      </failure>
    </testcase>
    <testcase classname="k.global" name="aborts" time="0.000" status="run">
      <error type="TEST_CASE">
FAILED:
SIGABRT - Abort (abnormal termination) signal
at k.cpp:6
      </error>
    </testcase>
    <system-out/>
    <system-err/>
  </testsuite>
</testsuites>