description: Whether everything in the answer comes from the documents.
output: boolean
shape: rag
prompt: |
  Decide whether the output keeps to the documents.

  True: every statement of fact in the output is in the documents or follows directly from them. Saying that
  the documents do not hold the answer is also true.
  False: at least one statement contradicts the documents or adds something that they do not say, even if it
  is common knowledge. Invented opinions and personal experiences count as additions.

  Example: the documents say "Refunds take five working days." "You will have your money in five working days"
  is true. "Refunds take five working days and cost nothing" is false, because no fee is mentioned.
