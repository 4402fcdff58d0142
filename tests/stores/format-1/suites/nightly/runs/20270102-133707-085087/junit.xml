<?xml version="1.0" encoding="utf-8"?>
<testsuites name="nightly" tests="1" failures="1" errors="0" time="3.840">
  <testsuite name="nightly" tests="1" failures="1" errors="0" time="3.840" skipped="0" timestamp="2027-01-02T13:37:03">
    <testcase name="polite" classname="nightly" time="3.631">
      <failure message="polite scores 0.6667, below the minimum of 0.9." type="below_threshold">polite scores 0.6667, below the minimum of 0.9.
Report: /project/store/runs/20270102-133704-b48081802/report.html</failure>
    </testcase>
  </testsuite>
</testsuites>
