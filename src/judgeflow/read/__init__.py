"""Step 1: turn a user's table into batches of text cells."""
