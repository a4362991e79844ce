<?xml version="1.0" encoding="UTF-8"?>
<testsuites time="1.05">
<testsuite name="l" tests="5" failures="4" skipped="1" time="1.03">
<testcase classname="l.l" name="bad.t" time="0.01">
  <failure><![CDATA[Exit Code: 1

Command Output (stdout):
--
# RUN: at line 1
false
# executed command: false
# note: command had no output on stdout or stderr
# error: command failed with exit status: 1

--
]]></failure>
</testcase>
<testcase classname="l.l" name="miss.t" time="0.01">
  <failure><![CDATA[Exit Code: 127

Command Output (stdout):
--
# RUN: at line 1
nosuch
# executed command: nosuch
# .---command stderr------------
# | 'nosuch': command not found
# `-----------------------------
# error: command failed with exit status: 127

--
]]></failure>
</testcase>
<testcase classname="l.l" name="segv.t" time="0.01">
  <failure><![CDATA[Exit Code: -11

Command Output (stdout):
--
# RUN: at line 1
sh -c 'kill -SEGV $$'
# executed command: sh -c 'kill -SEGV $$'
# note: command had no output on stdout or stderr
# error: command failed with exit status: -11

--
]]></failure>
</testcase>
<testcase classname="l.l" name="slow.t" time="1.01">
  <failure><![CDATA[Exit Code: -9
Timeout: Reached timeout of 1 seconds

Command Output (stdout):
--
# RUN: at line 1
sleep 5
# executed command: sleep 5
# note: command had no output on stdout or stderr
# error: command failed with exit status: -9
# error: command reached timeout: True

--
]]></failure>
</testcase>
<testcase classname="l.l" name="un.t" time="0.00">
  <skipped message="Unsupported configuration"/>
</testcase>
</testsuite>
</testsuites>
