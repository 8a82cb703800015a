"""The heavy half of `classify`. Its methods are the baselines."""
