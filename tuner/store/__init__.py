"""What is on disk? Typed records, and where each is. Only `migrations` knows an earlier format."""
