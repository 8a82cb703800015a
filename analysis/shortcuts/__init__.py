"""What gives a label away, and how much a model relies on it."""
