description: The feeling that the user's message expresses.
output: categorical
labels:
  positive: Pleasure, approval, gratitude or hope.
  negative: Displeasure, anger, worry or disappointment.
  mixed: Clear positive and negative feelings together.
  neutral: No feeling, as in a plain question or a statement of fact.
level: trace
shape: input
prompt: |
  Classify the feeling that the writer of the input expresses. Read sarcasm for what it means. A routine
  "please" or "thanks" does not make a message positive.

  Example: "Great, it broke again" is negative. "Love the screen, hate the battery" is mixed.
