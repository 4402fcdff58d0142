"""What a judge is asked: metric files, their output types and their shapes."""
