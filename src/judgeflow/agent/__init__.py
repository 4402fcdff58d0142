"""Evaluate an agent on test cases."""
