"""Make a judge better: find the labels that look wrong, and improve the prompt from the judge's mistakes."""
