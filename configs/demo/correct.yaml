description: Whether a short answer is right, given a reference answer.
output: boolean
shape: pair
reference: true
prompt: True if the output correctly answers the question, whether or not it is worded like the reference answer.
