description: The share of the retrieved documents that help to answer the query.
output: percentage
level: retriever_span
shape: rag
uses_output: false
prompt: |
  Take each document on its own. It is relevant if it holds at least one fact that helps to answer the input,
  even in part. Sharing words or a general subject with the input is not enough.

  Give the number of relevant documents divided by the number of documents: 1 if all are relevant, 0 if none is.

  Example: for "How do I reset my router?", one document gives the reset steps, one says where the reset button
  is, and two advertise routers. The score is 0.5.
