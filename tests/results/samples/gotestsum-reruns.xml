<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="16" failures="10" errors="0" time="4.737297">
	<testsuite tests="16" failures="10" time="0.013000" name="t/a" timestamp="2026-12-25T19:30:22Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="t/a" name="TestPlain" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestPlain&#xA;    a_test.go:4: wrong&#xA;--- FAIL: TestPlain (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestGroup/bad" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestGroup/bad&#xA;--- FAIL: TestGroup/bad (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestGroup" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestGroup&#xA;--- FAIL: TestGroup (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestFlaky" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestFlaky&#xA;    a_test.go:8: first&#xA;--- FAIL: TestFlaky (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestPlain" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestPlain&#xA;    a_test.go:4: wrong&#xA;--- FAIL: TestPlain (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestGroup/bad" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestGroup/bad&#xA;--- FAIL: TestGroup/bad (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestGroup" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestGroup&#xA;--- FAIL: TestGroup (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestPlain" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestPlain&#xA;    a_test.go:4: wrong&#xA;--- FAIL: TestPlain (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestGroup/bad" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestGroup/bad&#xA;--- FAIL: TestGroup/bad (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestGroup" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestGroup&#xA;--- FAIL: TestGroup (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="t/a" name="TestSkip" time="0.000000">
			<skipped message="=== RUN   TestSkip&#xA;    a_test.go:5: no unit&#xA;--- SKIP: TestSkip (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="t/a" name="TestAllSkipped/x" time="0.000000">
			<skipped message="=== RUN   TestAllSkipped/x&#xA;    a_test.go:7: &#xA;--- SKIP: TestAllSkipped/x (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="t/a" name="TestOk" time="0.000000"></testcase>
		<testcase classname="t/a" name="TestGroup/good" time="0.000000"></testcase>
		<testcase classname="t/a" name="TestAllSkipped" time="0.000000"></testcase>
		<testcase classname="t/a" name="TestFlaky" time="0.000000"></testcase>
	</testsuite>
</testsuites>