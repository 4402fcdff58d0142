# Copy to .github/workflows/ to fail a pull request that makes a judge worse.
# The runner's store starts empty, so each test in suite.yaml needs a `baseline` file or a threshold.
name: Judges

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: judges-${{ github.ref }}
  cancel-in-progress: true

jobs:
  regress:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: astral-sh/setup-uv@v7

      # Your project lists judgeflow among its dependencies.
      - name: Rerun the suite
        run: uv run judgeflow regress suite.yaml --store store --junit junit.xml --markdown summary.md
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('summary.md') != '' }}
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"

      # The reports hold your rows. Leave this step out if those who can read the repository must not see them.
      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v5
        with:
          name: judgeflow
          path: |
            junit.xml
            store/runs/*/report.html
