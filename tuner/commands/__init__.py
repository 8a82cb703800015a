"""One module for each group of commands. A handler takes its options and returns the exit status."""
