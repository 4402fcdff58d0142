description: Whether the output obeys every explicit instruction in the input.
output: boolean
shape: pair
prompt: |
  Find each explicit instruction in the input, including any system prompt: what to do, and limits on format,
  length, language, style or content. Where a system prompt and a user disagree, the system prompt holds.
  Check the output against each. Do not judge factual accuracy or how pleasant the output is.

  True: every instruction is followed.
  False: at least one is broken or ignored.

  Example: for "Name three fruits, in lower case", "apple, pear, fig" is true. "Apple, Pear, Fig" and
  "apple, pear" are false.
