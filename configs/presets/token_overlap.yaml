description: The F1 of the words that the output and the reference share.
# Twice the shared words over all words, read as for exact_match: 1 for the same words, 0 for none in common.
# Example: "Marie Curie" against "Pierre Curie" scores 0.5.
output: percentage
shape: output
reference: true
scorer: judgeflow.metrics.text_scorers:token_overlap
