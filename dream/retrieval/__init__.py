"""The index, and the search for pages and candidate sentences in it."""
