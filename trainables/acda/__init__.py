"""The heavy half of acda."""
