<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="12" failures="8" errors="0" time="3.511558">
	<testsuite tests="0" failures="0" time="0.000000" name="" timestamp="2026-12-25T19:30:18Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
	</testsuite>
	<testsuite tests="9" failures="4" time="0.014000" name="t/a" timestamp="2026-12-25T19:30:18Z">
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
		<testcase classname="t/a" name="TestSkip" time="0.000000">
			<skipped message="=== RUN   TestSkip&#xA;    a_test.go:5: no unit&#xA;--- SKIP: TestSkip (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="t/a" name="TestAllSkipped/x" time="0.000000">
			<skipped message="=== RUN   TestAllSkipped/x&#xA;    a_test.go:7: &#xA;--- SKIP: TestAllSkipped/x (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="t/a" name="TestOk" time="0.000000"></testcase>
		<testcase classname="t/a" name="TestGroup/good" time="0.000000"></testcase>
		<testcase classname="t/a" name="TestAllSkipped" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="1" failures="1" time="0.026000" name="t/b" timestamp="2026-12-25T19:30:18Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="t/b" name="TestPanic" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestPanic&#xA;--- FAIL: TestPanic (0.00s)&#xA;panic: runtime error: invalid memory address or nil pointer dereference [recovered, repanicked]&#xA;[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x52e362]&#xA;&#xA;goroutine 6 [running]:&#xA;testing.tRunner.func1.2({0x55a740, 0x6cbe60})&#xA;&#x9;/usr/lib/go/src/testing/testing.go:1974 +0x232&#xA;testing.tRunner.func1()&#xA;&#x9;/usr/lib/go/src/testing/testing.go:1977 +0x349&#xA;panic({0x55a740?, 0x6cbe60?})&#xA;&#x9;/usr/lib/go/src/runtime/panic.go:860 +0x13a&#xA;t/b.TestPanic(0x147e2bde6248?)&#xA;&#x9;/project/g/b/b_test.go:3 +0x2&#xA;testing.tRunner(0x147e2bde6248, 0x592e10)&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2036 +0xea&#xA;created by testing.(*T).Run in goroutine 1&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2101 +0x4c5&#xA;</failure>
		</testcase>
	</testsuite>
	<testsuite tests="1" failures="1" time="2.021000" name="t/c" timestamp="2026-12-25T19:30:18Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="t/c" name="TestSlow" time="-0.000000">
			<failure message="Failed" type="">=== RUN   TestSlow&#xA;panic: test timed out after 2s&#xA;&#x9;running tests:&#xA;&#x9;&#x9;TestSlow (2s)&#xA;&#xA;goroutine 3 [running]:&#xA;testing.(*M).startAlarm.func1()&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2802 +0x354&#xA;created by time.goFunc&#xA;&#x9;/usr/lib/go/src/time/sleep.go:215 +0x2d&#xA;&#xA;goroutine 1 [chan receive]:&#xA;testing.(*T).Run(0x2e8b30654008, {0x5857ec?, 0x0?}, 0x592e00)&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2109 +0x4e5&#xA;testing.runTests.func1(0x2e8b30654008)&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2585 +0x3e&#xA;testing.tRunner(0x2e8b30654008, 0x2e8b30616c58)&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2036 +0xea&#xA;testing.runTests({0x584c70, 0x1}, {0x584d59, 0x3}, 0x2e8b3061c330, {0x6cc470, 0x1, 0x1}, {0xc2c3cef37b47e174, 0x774080af, ...})&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2583 +0x505&#xA;testing.(*M).Run(0x2e8b3061a820)&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2443 +0x6ac&#xA;main.main()&#xA;&#x9;_testmain.go:46 +0x9b&#xA;&#xA;goroutine 20 [sleep]:&#xA;time.Sleep(0xdf8475800)&#xA;&#x9;/usr/lib/go/src/runtime/time.go:363 +0x165&#xA;t/c.TestSlow(0x2e8b30654248?)&#xA;&#x9;/project/g/c/c_test.go:3 +0x1d&#xA;testing.tRunner(0x2e8b30654248, 0x592e00)&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2036 +0xea&#xA;created by testing.(*T).Run in goroutine 1&#xA;&#x9;/usr/lib/go/src/testing/testing.go:2101 +0x4c5&#xA;</failure>
		</testcase>
	</testsuite>
	<testsuite tests="0" failures="0" time="0.000000" name="t/d" timestamp="2026-12-25T19:30:18Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
	</testsuite>
	<testsuite tests="0" failures="0" time="0.000000" name="t/e" timestamp="2026-12-25T19:30:18Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="" name="TestMain" time="0.000000">
			<failure message="Failed" type="">FAIL&#x9;t/e [build failed]&#xA;</failure>
		</testcase>
	</testsuite>
	<testsuite tests="1" failures="1" time="0.010000" name="t/f" timestamp="2026-12-25T19:30:18Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="t/f" name="TestKilled" time="-0.000000">
			<failure message="Failed" type="">=== RUN   TestKilled&#xA;signal: killed&#xA;</failure>
		</testcase>
	</testsuite>
</testsuites>