"""The kinds of variant that `--add` takes."""
