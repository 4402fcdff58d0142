description: Whether the output is the reference, apart from case, punctuation and articles.
# True if the output and the reference have the same words in the same order. A reference that is a JSON list of
# texts holds several acceptable answers. Example: "The Hague." matches "hague"; "-5" does not match "5".
output: boolean
shape: output
reference: true
scorer: judgeflow.metrics.text_scorers:exact_match
