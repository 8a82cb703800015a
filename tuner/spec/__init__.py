"""What did the user ask? Options, their flags, and study files."""
