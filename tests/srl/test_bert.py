from itertools import pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.vocab import Vocab

from dream.config import load_settings
from dream.errors import InputError
from dream.runtime.location import Location
from dream.srl.bert import BertEngine
from dream.srl.frames import Frame
from dream.srl.model_files import TaggerFiles
from dream.srl.network import BioDecoder
from dream.srl.propbank import GoldSentence
from dream.srl.task import TaggerTask
from tests.tiny_models import tiny_checkpoint
from tests.tiny_tagger import PIECES, tiny_bert

SENTENCES = [["She", "is", "in", "the", "film"], ["Is"], [], ["The", "film", "was", "long", "."]]


@pytest.fixture(scope="module")
def files(tagger):
    return TaggerFiles.read(tagger, "tiny")


def label(engine, sentences):
    docs = [Doc(Vocab(), words=words) for words in sentences]
    return engine.label(docs, [range(len(words)) for words in sentences])


def test_words_are_split_as_allennlp_splits_them(files):
    [instance] = files.word_pieces().instances(["The", "A.b", "café"], [1])
    pieces = [PIECES[piece] for piece in instance.piece_ids]
    assert pieces == ["[CLS]", "the", "a", "##.", "##b", "[UNK]", "[SEP]"]
    assert pieces[instance.predicate_pieces] == ["a", "##.", "##b"]


@given(st.lists(st.text("ab é", min_size=1, max_size=90), min_size=1, max_size=40), st.data())
def test_a_window_fits_the_model_and_holds_its_predicate(files, words, data):
    predicate = data.draw(st.integers(0, len(words) - 1))
    [instance] = files.word_pieces().instances(words, [predicate])
    assert len(instance.piece_ids) <= 64
    assert instance.first_word <= predicate < instance.first_word + len(instance.boundaries) - 1
    assert instance.piece_ids[instance.predicate_pieces]


@given(st.integers(0, 1000), st.integers(1, 4))
def test_the_decoder_finds_the_best_valid_path(seed, length):
    labels = ["O", "B-A", "I-A", "B-B", "I-B"]
    probabilities = np.random.default_rng(seed).integers(0, 128, (length, len(labels))) / 128

    def is_valid(path):
        tags = ["O", *(labels[number] for number in path)]
        return all(tag[0] != "I" or before[2:] == tag[2:] for before, tag in pairwise(tags))

    paths = filter(is_valid, product(range(len(labels)), repeat=length))
    found = BioDecoder(labels).best_path(probabilities)
    best = max(probabilities[range(length), path].sum() for path in paths)
    assert is_valid(found) and probabilities[range(length), found].sum() == best


def test_batched_equals_single(files):
    batched = label(BertEngine(files), SENTENCES)
    assert batched == label(BertEngine(files, batch_tokens=1), SENTENCES)
    assert [len(frames) for frames in batched] == [5, 1, 0, 5]
    assert len({frame.spans for frame in batched[0]}) > 1


def test_a_sentence_longer_than_the_model_is_tagged_around_each_verb(files):
    [frames] = BertEngine(files).label([Doc(Vocab(), words=["the", "film"] * 200)], [[0, 399]])
    assert frames[0].spans[-1].end <= 62 and frames[1].spans[0].start >= 400 - 62


def make_task(tmp_path, encoder):
    gold = [
        GoldSentence(["she", "is", f"x{number}"], [Frame.from_tags(1, ["B-ARG1", "B-V", "B-ARG2"])])
        for number in range(20)
    ]
    settings = load_settings(overrides={"srl.encoder": str(encoder)})
    return TaggerTask(gold * 2, settings, Location.of(tmp_path / "work"))


@pytest.fixture
def task(tmp_path):
    return make_task(tmp_path, tiny_bert(tmp_path / "bert"))


def test_later_pieces_continue_a_span_and_no_sentence_is_on_both_sides(task):
    example = next(iter(task.train))
    tags = [task.labels[number] for number in example["targets"]]
    assert tags[:5] == ["O", "B-ARG1", "B-V", "B-ARG2", "I-ARG2"] and tags[-1] == "O"
    train, held_out = (
        {tuple(row["piece_ids"]) for row in rows} for rows in (task.train, task.validation)
    )
    assert len(train) == 18 and len(held_out) == 2 and not train & held_out


def test_every_parameter_gets_a_gradient_and_padding_changes_no_loss(task):
    model, batch, cpu = task.build(), list(task.train), torch.device("cpu")
    losses = task.losses(model, batch, cpu)
    losses.sum().backward()
    assert all(weights.grad is not None for weights in model.parameters())
    single = torch.cat([task.losses(model, [example], cpu) for example in batch])
    torch.testing.assert_close(losses, single)


def test_a_saved_model_gives_the_same_output(task, tmp_path):
    model = task.build().eval()
    task.save(model, tmp_path / "saved")
    files = TaggerFiles.read(tmp_path / "saved", "saved")
    instances = files.word_pieces().instances(SENTENCES[0], [1, 4])
    assert torch.equal(files.network()(instances), model(instances))


def test_an_encoder_that_is_no_bert_is_refused(tmp_path):
    tiny_checkpoint(tmp_path, "roberta", labels=None)
    with pytest.raises(InputError, match=r"srl.encoder: .* is not a BERT"):
        make_task(tmp_path, tmp_path)
