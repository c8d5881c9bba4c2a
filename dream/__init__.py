"""Check claims against a corpus, in bulk, on Ray."""
