"""Only a migration knows an earlier format. It writes nothing itself, so a read-only store opens too."""
