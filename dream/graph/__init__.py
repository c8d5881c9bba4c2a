"""The graphs of a claim and of its evidence, and the order that they give the evidence."""
