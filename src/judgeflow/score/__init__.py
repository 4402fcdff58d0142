"""Step 4: measure verdicts against ground truth."""
