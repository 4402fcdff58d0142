"""Calls to an OpenAI-compatible endpoint: keys, limits, retries and prices."""
