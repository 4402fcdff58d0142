"""Step 3: turn rows into verdicts."""
