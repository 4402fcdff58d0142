"""Application logs as sessions, traces and spans."""
