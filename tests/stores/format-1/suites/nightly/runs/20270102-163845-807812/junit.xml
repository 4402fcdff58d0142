<?xml version="1.0" encoding="utf-8"?>
<testsuites name="nightly" tests="1" failures="1" errors="0" time="1.125">
  <testsuite name="nightly" tests="1" failures="1" errors="0" time="1.125" skipped="0" timestamp="2027-01-02T16:38:44">
    <testcase name="polite" classname="nightly" time="1.062">
      <failure message="polite scores 0.6667, below the minimum of 0.9." type="below_threshold">polite scores 0.6667, below the minimum of 0.9.
Report: /project/store/runs/20270102-163845-17f54edc3/report.html</failure>
    </testcase>
  </testsuite>
</testsuites>
