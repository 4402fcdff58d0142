description: Whether every tool call fits its tool's JSON Schema.
# True if each call names a listed tool and its arguments fit; not applicable if the output calls no tool.
# The explanation gives each fault on a line that begins with its kind.
# Example: {"days": "two"} for an integer parameter is false, with "wrong type".
output: boolean
shape: tools
scorer: judgeflow.metrics.tool_scorers:tool_call_schema
