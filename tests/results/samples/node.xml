<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="ok" time="0.010781" classname="test"/>
	<testcase name="plain" time="0.000745" classname="test" failure="x">
		<failure type="testCodeFailure" message="x">
[Error [ERR_TEST_FAILURE]: x] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: x
}
		</failure>
	</testcase>
	<testcase name="timeout" time="0.058613" classname="test" failure="test timed out after 50ms">
		<failure type="testTimeoutFailure" message="test timed out after 50ms">
[Error [ERR_TEST_FAILURE]: test timed out after 50ms] { code: 'ERR_TEST_FAILURE', failureType: 'testTimeoutFailure', cause: 'test timed out after 50ms' }
		</failure>
	</testcase>
	<testcase name="missing" time="0.012496" classname="test" failure="spawnSync ./nope ENOENT">
		<failure type="testCodeFailure" message="spawnSync ./nope ENOENT">
[Error [ERR_TEST_FAILURE]: spawnSync ./nope ENOENT] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: spawnSync ./nope ENOENT
    errno: -2,
    code: 'ENOENT',
    syscall: 'spawnSync ./nope',
    path: './nope',
    spawnargs: [],
    error: Error: spawnSync ./nope ENOENT
    status: null,
    signal: null,
    output: null,
    pid: 0,
    stdout: null,
    stderr: null
  }
}
		</failure>
	</testcase>
	<testcase name="segv" time="0.014983" classname="test" failure="Command failed: kill -SEGV $$">
		<failure type="testCodeFailure" message="Command failed: kill -SEGV $$">
[Error [ERR_TEST_FAILURE]: Command failed: kill -SEGV $$] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: Command failed: kill -SEGV $$
    status: null,
    signal: 'SIGSEGV',
    output: [ null, &lt;Buffer >, &lt;Buffer > ],
    pid: 11537,
    stdout: &lt;Buffer >,
    stderr: &lt;Buffer >
  }
}
		</failure>
	</testcase>
	<testcase name="todo" time="0.000302" classname="test">
		<skipped type="todo" message="true"/>
	</testcase>
	<testcase name="empty" time="0.000431" classname="test"/>
	<testsuite name="group" time="0.006195" disabled="0" errors="0" tests="2" failures="1" skipped="0" hostname="h">
		<testcase name="inner" time="0.000400" classname="test"/>
		<testcase name="bad" time="0.005323" classname="test" failure="1">
			<failure type="testCodeFailure" message="1">
Error [ERR_TEST_FAILURE]: 1
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: 1
}
			</failure>
		</testcase>
	</testsuite>
	<testcase name="/project/none.test.js" time="0.315198" classname="test"/>
	<testcase name="/project/segv.test.js" time="0.325733" classname="test" failure="test failed">
		<failure type="testCodeFailure" message="test failed">
[Error: test failed] { code: 'ERR_TEST_FAILURE', failureType: 'testCodeFailure', cause: 'test failed', exitCode: null, signal: 'SIGSEGV' }
		</failure>
	</testcase>
	<!-- tests 10 -->
	<!-- suites 2 -->
	<!-- pass 3 -->
	<!-- fail 5 -->
	<!-- cancelled 1 -->
	<!-- skipped 0 -->
	<!-- todo 1 -->
	<!-- duration_ms 1373.682901 -->
</testsuites>
