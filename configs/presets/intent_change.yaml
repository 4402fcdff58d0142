description: Whether the user moved to a different goal during a session.
output: boolean
level: session
shape: full_session
prompt: |
  Find the user's first real goal, passing over greetings. Decide whether they later turn to a different one.

  True: the user drops that goal for another, or adds an unrelated one.
  False: every later message follows up, narrows, corrects or repeats the first goal.

  Example: asking for flights to Lisbon and then for a morning departure is false. Asking for flights to Lisbon
  and then how to close the account is true.
