"""The stages, in order."""

from os import PathLike

from dream.baselines.stages import verify_stage
from dream.config import Settings
from dream.errors import InputError
from dream.graph.stages import graph_stages
from dream.location import Location
from dream.retrieval.stages import hop_stages, retrieval_stages
from dream.screening.stages import screening_stages
from dream.selection.stages import selection_stages
from dream.srl.stages import parse_stages
from dream.stage import Stage

STEPS = ("retrieve", "select", "parse", "graph", "verify")


def evidence_source(
    index: str | PathLike[str] | Location | None, settings: Settings
) -> Location | None:
    """The index to search, or None where claims bring their evidence. Exactly one must be named."""
    if (index is None) == (settings.claims.evidence_column is None):
        raise InputError(
            "name either an index (--index, built by `dream index`) or the column that holds "
            "each claim's own evidence (--evidence-column)"
        )
    return None if index is None else Location.of(index)


def build_stages(settings: Settings, index: Location | None, until: str = "verify") -> list[Stage]:
    """The stages up to the step `until`. With no `index`, each claim brings its own evidence.

    The step `select` includes the second hop. Later steps' models are not even looked up.
    """
    if until not in STEPS:
        raise InputError(f"cannot stop after {until!r}; choose from {', '.join(STEPS)}")
    steps = (
        lambda: [*screening_stages(settings), *retrieval_stages(settings, index)],
        lambda: selection_stages(settings, hop_stages(settings, index)),
        lambda: parse_stages(settings),
        lambda: graph_stages(settings),
        lambda: [verify_stage(settings)],
    )
    return [stage for step in steps[: STEPS.index(until) + 1] for stage in step()]
