"""The standard baselines, each in one file, for every system."""
