"""Step 2: check the rows against a metric and write the snapshot that gets judged."""
