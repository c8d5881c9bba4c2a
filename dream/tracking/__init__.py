"""Keeps MLflow's account of each job. The run folder is the record, so a failure loses nothing.

link.py      the job's end of a pipe; follower.py is the process at the other end
live.py      a run while its job goes on; mirror.py completes it from the finished folder
model.py     makes a folder of models one that MLflow can serve; registry.py fetches it again
"""
