"""What is said in sentences: the conclusion, its reservations and the methods paragraph."""
