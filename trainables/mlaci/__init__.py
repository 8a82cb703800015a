"""The heavy half of MLA-CI."""
