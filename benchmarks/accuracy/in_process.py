"""Trains many small models in a row, without Ray."""

from dream.runtime.devices import best_device
from dream.training.job import Job, stored_result
from dream.training.loop import train


def fit_in_process(task, loop, settings, out, work):
    """As `dream.engine.trainer.fit`."""
    job = Job(task, loop, settings.train, work)
    if (result := stored_result(out)) and result["fingerprint"] == job.fingerprint:
        return result
    train(job, best_device())
    return job.publish(out)
