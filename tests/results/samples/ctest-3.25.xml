<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="21"
	failures="13"
	disabled="1"
	skipped="6"
	hostname=""
	time="0"
	timestamp="2026-12-25T11:48:22"
	>
	<testcase name="ok" classname="ok" time="0.00303953" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="bad" classname="bad" time="0.00265409" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="SEGV" classname="SEGV" time="0.00240484" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="ILL" classname="ILL" time="0.00205433" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="ABRT" classname="ABRT" time="0.00242323" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="FPE" classname="FPE" time="0.00205917" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="KILL" classname="KILL" time="0.00195352" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="BUS" classname="BUS" time="0.00199478" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="INT" classname="INT" time="0.00201678" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="TERM" classname="TERM" time="0.00200414" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="TRAP" classname="TRAP" time="0.00192663" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="slow" classname="slow" time="0.202254" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="missing" classname="missing" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: /no/such</system-out>
	</testcase>
	<testcase name="req" classname="req" time="0" status="notrun">
		<skipped message="Required Files Missing"/>
		<system-out>Unable to find required file: /no/file</system-out>
	</testcase>
	<testcase name="dis" classname="dis" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="skip" classname="skip" time="0.00186937" status="notrun">
		<skipped message="SKIP_RETURN_CODE=77"/>
		<system-out></system-out>
	</testcase>
	<testcase name="skipre" classname="skipre" time="0.00197885" status="notrun">
		<skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>
		<system-out>hi
</system-out>
	</testcase>
	<testcase name="re" classname="re" time="0.00170311" status="fail">
		<failure message="Error regular expression found in output. Regex=[hi]"/>
		<system-out>hi
</system-out>
	</testcase>
	<testcase name="dep" classname="dep" time="0" status="notrun">
		<skipped message="Fixture dependency failed"/>
		<system-out>Failed test dependencies: bad</system-out>
	</testcase>
	<testcase name="wd" classname="wd" time="0" status="notrun">
		<skipped message="Failed to change working directory"/>
		<system-out>Failed to change working directory to /no/dir : No such file or directory</system-out>
	</testcase>
	<testcase name="noexec" classname="noexec" time="0" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
</testsuite>
