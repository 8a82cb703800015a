"""What does each command take and print? A handler takes its options and returns the exit status."""
