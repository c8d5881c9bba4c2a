"""Search by meaning: chunks of passages, their vectors, and the model that makes those."""
