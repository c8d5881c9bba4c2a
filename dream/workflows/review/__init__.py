"""Looking at runs: scores, comparisons, differences, reports and progress."""
