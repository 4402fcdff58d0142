"""Paired comparisons of runs."""
