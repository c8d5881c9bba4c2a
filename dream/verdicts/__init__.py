"""From a judge's logits to verdicts: calibration, conflict, and one verdict an answer."""
