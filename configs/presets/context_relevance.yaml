description: Whether the documents hold enough to answer the question.
output: boolean
shape: rag
uses_output: false
prompt: |
  Decide whether a careful reader who knew only these documents could fully answer the input.

  True: taken together, the documents hold every fact that the answer needs. Unrelated documents among them
  do not matter.
  False: a needed fact is missing, even if the documents are on the right subject.

  Example: for "When does the Leeds branch close on Sundays?", a page with that branch's hours for each day is
  true. A page that gives only its address and weekday hours is false.
