"""The standard methods, each in one file, for every system."""
