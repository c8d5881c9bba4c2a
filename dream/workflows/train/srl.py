"""Trains the semantic-role tagger on sentences with BIO tags."""

from dream.config import Settings
from dream.engine.trainer import fit
from dream.errors import InputError
from dream.runtime.location import Location
from dream.srl.archive import pack
from dream.srl.propbank import read_gold
from dream.srl.task import TaggerTask
from dream.training.job import TrainingResult
from dream.workflows.outputs import output_file
from dream.workflows.runs import open_run


def train_srl(
    data: str, out: Location, settings: Settings, archive: Location | None = None
) -> TrainingResult:
    """Makes `out` a run folder that holds the tagger. The same call again resumes."""
    if archive and (archive.is_dir() or not archive.name.endswith((".tar.gz", ".tgz"))):
        raise InputError(f"--archive {archive}: name a file that ends in .tar.gz")
    sentences = list(read_gold(data))
    if len({tuple(words) for words, frames in sentences if frames}) < 2:
        raise InputError(f"{data}: training needs at least two sentences that have verbs")
    if archive:
        output_file(archive, "--archive", [data], run=out)
    with open_run(out, settings, reads=[data], trains=["srl"]) as run:
        model, work = run.model("srl"), run.work("srl")
        task = TaggerTask(sentences, settings, work)
        result = fit(task, settings.train.srl, settings, model, work)
        run.adopt("srl", result, {"srl.engine": "bert"})
        if archive:
            pack(model, archive)
    return result
