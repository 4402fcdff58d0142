description: How much of what the documents offer for the question is in the answer.
output: percentage
shape: rag
prompt: |
  List the separate points in the documents that a full answer to the input needs. Then count how many of them
  the output conveys, in any wording. Ignore parts of the documents that do not bear on the input, and do not
  deduct for anything extra in the output.

  Give the number of points conveyed divided by the number needed: 1 if all are there, 0 if none is. If the
  documents hold nothing that the input needs, give 1.

  Example: asked what to bring, the documents list a passport, a photo, the form and the fee. An output that
  names the passport, the form and the fee scores 0.75.
