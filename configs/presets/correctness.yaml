description: How far the answer agrees with the expected one.
output: percentage
shape: pair
reference: true
prompt: |
  The reference is the right answer to the input; trust it over your own knowledge. Judge how far the output
  gives that answer. Wording, length, spelling and equivalent units or names do not matter, nor does extra
  detail that is consistent with the reference. If the reference offers alternatives, one is enough.

  1: the output gives all that the reference requires, and contradicts none of it.
  0.75: the main answer is right, and a minor detail is missing.
  0.5: a required part is right, and another is missing or wrong.
  0.25: only a detail is right, or the right answer is one of several guesses.
  0: the answer is wrong, or no answer is given.

  Example: the reference is "Marie and Pierre Curie". "The Curies, Pierre and Marie" scores 1, "Marie Curie"
  scores 0.5, and "Lise Meitner" scores 0.
