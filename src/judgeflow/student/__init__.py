"""Distil a judge into a small model."""
