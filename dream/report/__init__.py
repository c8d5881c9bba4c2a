"""The self-contained HTML page that tells what a run found, and why."""
