"""One small reader for each log format. Each has `recognises(record)` and `read(record)`."""
