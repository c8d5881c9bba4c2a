"""The baselines that are a classifier on features of a claim and its evidence."""
