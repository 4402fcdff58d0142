"""The judgeflow command: it parses, calls and prints."""
