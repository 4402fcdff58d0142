description: Whether a short answer is right, given a reference answer.
output: boolean
shape: pair       # the judge sees `input` and `output`
reference: true   # and the `reference` column
prompt: True if the output correctly answers the question, whether or not it is worded like the reference answer.

# The embedded judge needs no key, but follows no other rubric. Remove this line when you change the prompt.
model: local
