"""Suites, baselines and the model watch."""
