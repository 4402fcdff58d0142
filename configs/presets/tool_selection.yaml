description: Whether the right tools were called, with the right arguments.
output: boolean
shape: tools
prompt: |
  The input is the conversation so far, and the output is the assistant's next step. Decide whether that step
  uses the listed tools rightly.

  True: each call names a listed tool that suits the request, and its arguments carry the values that the
  conversation gives or implies. Calling nothing is true when no tool is needed, none fits, or a required value
  must first be asked for.
  False: a tool is unsuitable or not listed, a needed call is left out, or an argument is missing, invented or
  different from what the user said.

  Example: for "Weather in Oslo tomorrow?", forecast(city="Oslo", days=1) is true. forecast(city="Bergen",
  days=1) is false, and so is a guess made with no call.
