"""What a process needs from its machine: Java, spaCy models, checkpoints, a device."""
