"""From users' files to memory-mapped tokens."""
