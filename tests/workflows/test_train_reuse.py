"""`dream train verifier --reuse` finds no evidence twice, and learns from the same examples."""

from collections import Counter

from dream.engine.runner import Outcome
from tests.workflows.test_train_verifier import dream, fits, summary, world  # noqa: F401


def test_evidence_is_found_once(dream, world, monkeypatch):  # noqa: F811
    computed, compute = Counter(), Outcome.compute

    def counting(outcome):
        compute(outcome)
        computed.update({name: stage.rows_computed for name, stage in outcome.stages.items()})

    def train(out, *flags):
        computed.clear()
        quick = ("--set=train.graph.enabled=false", "--set=train.encoder.max_steps=1")
        dream("train", "verifier", "--train", claims, "--out", out, *quick, *flags)
        return +computed, summary(out)["training"]["verifier"]["encoder"]["fingerprint"]

    monkeypatch.setattr(Outcome, "compute", counting)
    claims = world / "train.jsonl"
    work, examples = train("alone")
    assert work["retrieve"] == work["select"] == work["parse"] == 108
    assert train("after-training", "--reuse", "alone") == (Counter(), examples)

    dream("backfill", claims, "--out", "checked", "--until", "graph")
    work, same_examples = train("after-checking", "--reuse", "checked")
    assert same_examples == examples
    # Only the claims whose evidence gained its missing gold are parsed again.
    assert not work["retrieve"] and not work["select"] and 0 < work["parse"] < 108
