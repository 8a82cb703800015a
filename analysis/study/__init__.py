"""A study: its question, its data's facts, its runs and its verdicts."""
