"""Improve a judge's prompt from labels."""
