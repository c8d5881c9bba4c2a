"""Semantic roles: who did what to whom, where and when."""
