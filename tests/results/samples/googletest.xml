<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="1" disabled="1" errors="0" time="0" timestamp="2026-12-25T11:59:16.705" name="AllTests">
  <testsuite name="S" tests="4" failures="1" disabled="1" skipped="1" errors="0" time="0" timestamp="2026-12-25T11:59:16.705">
    <testcase name="passes" file="g.cpp" line="2" status="run" result="completed" time="0" timestamp="2026-12-25T11:59:16.705" classname="S" />
    <testcase name="fails" file="g.cpp" line="3" status="run" result="completed" time="0" timestamp="2026-12-25T11:59:16.705" classname="S">
      <failure message="g.cpp:3&#x0A;Expected equality of these values:&#x0A;  1&#x0A;  2" type=""><![CDATA[g.cpp:3
Expected equality of these values:
  1
  2]]></failure>
    </testcase>
    <testcase name="skips" file="g.cpp" line="4" status="run" result="skipped" time="0" timestamp="2026-12-25T11:59:16.705" classname="S">
      <skipped message="g.cpp:4&#x0A;no AMX"><![CDATA[g.cpp:4
no AMX]]></skipped>
    </testcase>
    <testcase name="DISABLED_off" file="g.cpp" line="5" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="S" />
  </testsuite>
</testsuites>
