<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="0" tests="1" time="0.511" timestamp="2026-12-25T11:55:11.218083+00:00" hostname="vm"><testcase classname="test_t" name="test_t" time="0.100"><failure message="Failed: Timeout (&gt;0.1s) from pytest-timeout.">@pytest.mark.timeout(0.1)
&gt;   def test_t(): time.sleep(2)
                  ^^^^^^^^^^^^^
E   Failed: Timeout (&gt;0.1s) from pytest-timeout.

test_t.py:3: Failed</failure></testcase><testcase time="0.000" /></testsuite></testsuites>