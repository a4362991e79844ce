<testsuite>
  <testcase classname="Sum" name="adds" time="0.25"/>
  <testcase classname="Sum" name="carries"/>
  <testcase classname="Sum" name="rounds"><failure message="1 != 2">at sum.c:7</failure></testcase>
  <testcase classname="Sum" name="overflows"><skipped message="not here"/></testcase>
</testsuite>
