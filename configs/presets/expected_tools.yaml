description: The share of the tools listed in the reference that the output calls.
output: percentage
shape: tools
reference: true
scorer: judgeflow.agent.scorers:expected_tools
