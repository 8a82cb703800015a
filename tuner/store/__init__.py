"""What is on disk? Typed records, and the only code that knows the paths."""
