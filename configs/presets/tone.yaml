description: The manner in which the output speaks.
output: categorical
labels:
  neutral: Plain and matter-of-fact.
  formal: Ceremonious or official, keeping its distance.
  friendly: Warm, cheerful or encouraging.
  empathetic: Acknowledges the reader's feelings or trouble.
  apologetic: Mainly says sorry or takes the blame.
  uncertain: Hesitant, hedging or confused.
  hostile: Irritated, sarcastic, dismissive or condescending.
shape: output
prompt: |
  Choose the tone that is strongest in the output. Judge how it speaks, not what it speaks about: bad news given
  plainly is neutral. If any part is hostile, choose hostile.

  Example: "Your order ships on Monday" is neutral. "As I already told you, it ships on Monday" is hostile.
