"""Presets, examples and demo data."""
