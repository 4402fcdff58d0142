description: Whether the answer means the same as the expected one.
output: boolean
shape: pair
reference: true
prompt: |
  Decide whether the output, as an answer to the input, says what the reference says. Trust the reference over
  your own knowledge. If it offers alternatives, one is enough.

  True: someone who acted on the output would do and believe the same as with the reference. Other wording and
  harmless extra detail are fine.
  False: the output contradicts the reference, leaves out something essential in it, or does not commit to it.

  Example: the reference is "30 days". "You have thirty days from delivery" is true. "About two weeks" and
  "It depends on the shop" are false.
