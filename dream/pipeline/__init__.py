"""The one way from a row to its verdict: intake, the steps, paragraphs and verdict rows."""
