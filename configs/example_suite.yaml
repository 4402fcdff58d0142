# Try it with `judgeflow regress`, or leave it running with `judgeflow serve`. Paths start from this file.
name: example
schedule: "0 3 * * *"
watch_seconds: 900
# notify: {webhook_env: SLACK_WEBHOOK_URL}
tests:
  - metric: demo/correct.yaml
    dataset: demo/answers.csv
    model: local  # name a model at your endpoint, and the watch looks after it too
    min_score: 0.6
