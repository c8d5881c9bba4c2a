"""The verifier: graph-ordered evidence, an encoder, a graph network, and calibration."""
