"""Training, calibration and ablation."""
