"""A claim with the text of its evidence: what every baseline judges."""

from collections.abc import Sequence
from typing import NamedTuple

from dream.config.verifier import VerifierSettings
from dream.text.evidence import with_title
from dream.training.examples import Example
from dream.verification.passage import Row


class Triple(NamedTuple):
    subject: str
    predicate: str
    object: str


class Pair(NamedTuple):
    claim: str
    # Best first.
    sentences: tuple[str, ...]
    triples: tuple[Triple, ...] = ()
    label: str | None = None

    @property
    def evidence(self) -> str:
        return " ".join(self.sentences)

    def example(self) -> Example:
        """As a network that reads words takes it."""
        text = self.evidence
        return {"claim": self.claim, "evidence": text, "label": self.label, "length": len(text)}


def titled_sentences(
    evidence: Sequence[Row], positions: Sequence[int], settings: VerifierSettings
) -> tuple[str, ...]:
    """The sentences at `positions`, each as the verifier's encoder reads it."""
    chosen = (evidence[position] for position in positions)
    return tuple(with_title(s["title"] if settings.titles else None, s["text"]) for s in chosen)
