# The best results from public checkpoints, on CPU or GPU.
extends: null
