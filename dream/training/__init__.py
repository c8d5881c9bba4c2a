"""The one training loop, in plain torch, and what a model brings to it."""
