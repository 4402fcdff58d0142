description: Whether the whole output is valid JSON.
# True if a strict JSON parser reads the output as it stands.
# Example: {"a": 1} is true; the same in a Markdown fence, or with NaN or a trailing comma, is false.
output: boolean
shape: output
scorer: judgeflow.metrics.text_scorers:valid_json
