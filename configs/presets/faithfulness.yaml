description: The share of the answer's claims that the documents support.
output: percentage
shape: rag
prompt: |
  List the factual claims that the output makes, and check each against the documents alone, which may be
  retrieved passages or the results of tools. A claim is supported if the documents state it or it follows
  directly from them, as a sum or a conversion does. A claim that they contradict or never mention is
  unsupported, even if you know it to be true. Greetings, questions and repeats of the input are not claims.

  Give the number of supported claims divided by the number of claims: 1 if all are supported, 0 if none is.
  An output that makes no claim, such as "I could not find that", scores 1.

  Example: the documents say "The museum opens at 9 and costs 12 euros." The output "It opens at 9 and is
  free" has one supported claim of two, and scores 0.5.
