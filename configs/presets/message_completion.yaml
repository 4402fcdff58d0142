description: The share of the assistant's and the tools' messages that ended without an error or a cut-off.
output: percentage
shape: full_trace
scorer: judgeflow.agent.scorers:message_completion
