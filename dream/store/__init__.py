"""Run folders, shards, manifests and locks, on a local disk or S3."""
