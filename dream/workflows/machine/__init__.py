"""Preparing and examining a machine."""
