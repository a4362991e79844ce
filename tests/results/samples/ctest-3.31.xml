<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="21"
	failures="13"
	disabled="1"
	skipped="6"
	hostname=""
	time="0"
	timestamp="2026-12-25T11:55:09"
	>
	<testcase name="ok" classname="ok" time="0.00196904" status="run">
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="bad" classname="bad" time="0.00205974" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="SEGV" classname="SEGV" time="0.00165675" status="fail">
		<failure message="SEGFAULT"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="ILL" classname="ILL" time="0.00160131" status="fail">
		<failure message="ILLEGAL"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="ABRT" classname="ABRT" time="0.00160847" status="fail">
		<failure message="Subprocess aborted"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="FPE" classname="FPE" time="0.00169067" status="fail">
		<failure message="NUMERICAL"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="KILL" classname="KILL" time="0.00156205" status="fail">
		<failure message="Subprocess killed"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="BUS" classname="BUS" time="0.00160634" status="fail">
		<failure message="Bus error"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="INT" classname="INT" time="0.0014482" status="fail">
		<failure message="INTERRUPT"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="TERM" classname="TERM" time="0.00150854" status="fail">
		<failure message="Subprocess terminated"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="TRAP" classname="TRAP" time="0.0014662" status="fail">
		<failure message="SIGTRAP"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="slow" classname="slow" time="0.203396" status="fail">
		<failure message="Timeout"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="missing" classname="missing" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<properties/>
		<system-out>Unable to find executable: /no/such</system-out>
	</testcase>
	<testcase name="req" classname="req" time="0" status="notrun">
		<skipped message="Required Files Missing"/>
		<properties/>
		<system-out>Unable to find required file: /no/file</system-out>
	</testcase>
	<testcase name="dis" classname="dis" time="0" status="disabled">
		<properties/>
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="skip" classname="skip" time="0.002234" status="notrun">
		<skipped message="SKIP_RETURN_CODE=77"/>
		<properties/>
		<system-out></system-out>
	</testcase>
	<testcase name="skipre" classname="skipre" time="0.00243574" status="notrun">
		<skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>
		<properties/>
		<system-out>hi
</system-out>
	</testcase>
	<testcase name="re" classname="re" time="0.00195843" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out>hi
</system-out>
	</testcase>
	<testcase name="dep" classname="dep" time="0" status="notrun">
		<skipped message="Fixture dependency failed"/>
		<properties/>
		<system-out>Failed test dependencies: bad</system-out>
	</testcase>
	<testcase name="wd" classname="wd" time="0" status="notrun">
		<skipped message="Failed to change working directory"/>
		<properties/>
		<system-out>Failed to change working directory to /no/dir : No such file or directory</system-out>
	</testcase>
	<testcase name="noexec" classname="noexec" time="0" status="fail">
		<failure message="BAD_COMMAND"/>
		<properties/>
		<system-out></system-out>
	</testcase>
</testsuite>
