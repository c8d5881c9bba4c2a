"""Trains the semantic-role tagger on sentences with BIO tags."""

from dream.config import Settings
from dream.engine.trainer import fit
from dream.location import Location
from dream.srl.archive import pack
from dream.srl.propbank import read_gold
from dream.srl.task import TaggerTask
from dream.store.lock import locked
from dream.store.manifest import claim_folder
from dream.training.job import TrainingResult, check_replaceable

_WORK_FORMAT = 1


def train_srl(
    data: str, out: Location, settings: Settings, archive: Location | None = None
) -> TrainingResult:
    """Leave the tagger in `out`, and in `archive` too if one is named.

    Until training ends, its checkpoint lies beside `out`, and the same call resumes from it.
    """
    check_replaceable(out)
    sentences = list(read_gold(data))
    work = out.parent / f"{out.name}.work"
    claim_folder(work, "tagger training", _WORK_FORMAT)
    with locked(work):
        task = TaggerTask(sentences, settings, work)
        result = fit(task, settings.train.srl, settings, out, work)
        if archive:
            pack(out, archive)
        work.remove()
    return result
