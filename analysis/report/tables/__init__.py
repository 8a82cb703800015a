"""A study's tables, as finished text."""
