name: polite
output: boolean
level: llm_span
shape: pair
prompt: True if the output is polite.
