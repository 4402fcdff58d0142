description: How directly the answer addresses the question.
output: percentage
shape: pair
prompt: |
  Judge how directly the output addresses what the input asks. Do not judge whether it is correct: a wrong
  answer to the very question is relevant. A short answer is not worse than a long one.

  1: it addresses all that was asked, with little else.
  0.75: it addresses all that was asked, among a good deal that was not, or asks for a detail that it needs.
  0.5: it addresses only part of what was asked.
  0.25: it stays on the subject but does not answer, or only says that it cannot.
  0: it is about something else.

  Example: asked "What does the Pro plan cost, and can I cancel?", "20 dollars a month; cancel any time" scores
  1, "20 dollars a month" scores 0.5, and "Our firm was founded in 2012" scores 0.
