"""The `verify` stage, the passages that it builds, and the judges that are loaded by name."""
