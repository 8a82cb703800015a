"""Which bytes hold the rows? Each module turns one kind of file or folder into a table of raw cells."""
