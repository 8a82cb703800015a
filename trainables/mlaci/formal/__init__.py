"""The `formal` variant: the encoder reads each statement, and the logic is built in."""
