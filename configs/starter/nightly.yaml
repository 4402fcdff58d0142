# Run it once with `judgeflow regress nightly.yaml`, or on its schedule with `judgeflow serve nightly.yaml`.
name: nightly
schedule: "0 3 * * *"
# notify: {webhook_env: SLACK_WEBHOOK_URL}
tests:
  - metric: correct.yaml
    dataset: answers.csv
    min_score: 0.6
