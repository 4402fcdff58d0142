# Defaults for every command in this folder. Flags win over a metric file, which wins over this one.

# model: gpt-5-mini      # at OpenAI, with OPENAI_API_KEY set
# provider: ollama       # or at one of the providers below
providers:
  ollama:
    base_url: http://localhost:11434/v1
  anthropic:
    base_url: https://api.anthropic.com/v1
    api_key_env: ANTHROPIC_API_KEY
