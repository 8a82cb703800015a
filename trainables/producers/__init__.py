"""Where a run's predictions come from. Each producer is one file."""
