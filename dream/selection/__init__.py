"""Ranks candidate sentences with a cross-encoder, and trains one."""
