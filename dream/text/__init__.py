"""Words, their stems and places, and how far one text covers another."""
