"""The models that the papers compare theirs with, behind the verifier's interface."""
