description: How well the tool calls serve the conversation.
output: percentage
shape: tools
prompt: |
  The input is the conversation so far, and the output holds the assistant's tool calls. Read the whole
  conversation, since a short last message such as "and in Rome?" takes its meaning from earlier ones. Score
  each call for how well it serves what the user wants now. A call that fetches something a later step needs
  serves it too. Do not judge whether the arguments fit the tool's schema.

  1: a suitable tool, applied to what the user asked about.
  0.5: it helps a little, but a listed tool fits clearly better, or the conversation already holds its result.
  0: it does nothing for the request, or is applied to the wrong thing.

  Give the mean over the calls. With no call, give 1 if none was needed and 0 otherwise.

  Example: after a question on the weather in Paris, the user says "and in Rome?". weather(city="Rome") scores
  1. That call together with book_hotel(city="Rome") scores 0.5.
