import pytest
import torch

from dream.config import load_settings
from dream.errors import InputError
from dream.retrieval.generation import Generation
from dream.retrieval.mining import GoldClaim, page_examples
from dream.retrieval.nsmn import Nsmn, NsmnRanker
from dream.retrieval.nsmn_task import NsmnTask
from dream.retrieval.search import open_index
from dream.runtime.location import Location
from dream.training.examples import write_examples
from dream.training.job import Job
from dream.training.loop import train
from tests.small_index import retrieval_stages, through

PAIRS = [
    ("Savages is a film.", "Savages (band) a rock band from London"),
    ("?", "A page"),
    ("a b", ""),
]


@pytest.fixture
def model():
    torch.manual_seed(0)
    return Nsmn().eval()


def test_batched_equals_single(model):
    torch.testing.assert_close(model(PAIRS), torch.cat([model([pair]) for pair in PAIRS]))


def test_every_parameter_gets_a_gradient(model):
    model(PAIRS).sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in model.parameters())


def test_saving_keeps_the_output_and_a_newer_format_is_refused(model, tmp_path):
    model.save(tmp_path)
    torch.testing.assert_close(NsmnRanker(tmp_path).model(PAIRS), model(PAIRS))
    (tmp_path / "manifest.json").write_text('{"kind": "nsmn", "format": 2}')
    with pytest.raises(InputError, match="upgrade"):
        NsmnRanker(tmp_path)


def test_training_overturns_the_ranking_by_text(index, tmp_path):
    film, claim = "Savages_-LRB-2012_film-RRB-", "Savages is about rock."
    settings = load_settings(None, ["train.nsmn.epochs=15", "train.nsmn.learning_rate=0.01"])
    gold = GoldClaim(claim, ((film, 0),))
    mined = page_examples(open_index(Generation.open(index)), gold, settings.retrieval)
    examples = write_examples([{"statement": claim, **next(mined)}], Location.of(tmp_path))
    task = NsmnTask(examples, examples)
    rising = iter(range(99))
    task.metric = lambda outcomes: next(rising)  # keeps the last model
    job = Job(task, settings.train.nsmn, settings.train, Location.of(tmp_path))
    train(job, torch.device("cpu"))
    job.publish(Location.of(tmp_path / "nsmn"))

    def second_page(*overrides):
        chosen = load_settings(None, ["retrieval.method=keyword", *overrides])
        return through(retrieval_stages(chosen, index), claim)[0]["pages"][1]

    assert second_page() != film == second_page(f"retrieval.nsmn={tmp_path / 'nsmn'}")
