description: Whether a tool failed to run.
output: boolean
higher_is_better: false
level: tool_span
shape: pair
prompt: |
  The input holds a tool's arguments, and the output is what the tool returned. Decide whether the tool failed.

  True: the output reports that the work was not done, as with an exception, a timeout, a denied permission,
  rejected arguments or an error status, even when it is worded politely.
  False: the tool did its work. An empty search result is not a failure, nor is data that merely mentions errors.

  Example: {"status": 503, "message": "try again later"} is true. {"matches": []} is false.
