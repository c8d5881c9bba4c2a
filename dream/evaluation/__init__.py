"""Scores for verdicts and evidence."""
