"""Step 5: keep runs in the store, from the first verdict to the results."""
