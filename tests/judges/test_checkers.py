"""Each family of published checkers, tiny and random, against the way that its authors run it."""

import pytest
import torch
import transformers
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from dream import Case, InputError
from dream.config import load_settings
from dream.judges.loading import load_judge
from tests.tiny_models import tiny_checkpoint

CASES = [Case("Oslo is a city", "It is the capital of the county"), Case("No", "A river")]
UNNAMED = ["LABEL_0", "LABEL_1"]


def ready(folder, **settings):
    judge = load_judge(load_settings(None, {"judge": {"use": str(folder), **settings}}))
    judge.setup()
    return judge


def by_library(folder, *texts, kind=AutoModelForSequenceClassification):
    inputs = AutoTokenizer.from_pretrained(folder)(*texts, return_tensors="pt")
    return kind.from_pretrained(folder)(**inputs).logits[0].softmax(-1).tolist()


@pytest.mark.parametrize(
    ("labels", "told", "supported", "refuted"),
    [
        (["entailment", "not_entailment"], None, 0, None),
        (["hallucinated", "consistent"], None, 1, None),
        (["contradiction", "entailment", "neutral"], None, 1, 0),
        (UNNAMED, "0", 0, None),
        (["no", "yes"], "yes", 1, None),
    ],
)
def test_a_classifier_s_outputs_are_read_by_name(tmp_path, labels, told, supported, refuted):
    folder = tiny_checkpoint(tmp_path, "deberta", labels)
    for case, judgement in zip(CASES, ready(folder, supported=told)(CASES), strict=True):
        chances = by_library(folder, case.passage, case.claim)
        expected = chances[supported], None if refuted is None else chances[refuted]
        assert judgement[:2] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("labels", [UNNAMED, ["no", "yes"], ["score"], None])
def test_which_output_means_supported_is_never_guessed(tmp_path, labels):
    with pytest.raises(InputError, match=r"judge.supported|a judge (has|is)"):
        ready(tiny_checkpoint(tmp_path / "minicheck-trials" / "mine", labels=labels))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("MiniCheck-DeBERTa-v3-Large", "A river[SEP]No"),
        (
            "FactCG-DeBERTa-v3-Large",
            "A river\n\nChoose your answer: based on the paragraph above can we conclude that "
            '"No"?\n\nOPTIONS:\n- Yes\n- No\nI think the answer is ',
        ),
    ],
)
def test_a_known_checker_gets_its_authors_input(tmp_path, name, text):
    folder = tiny_checkpoint(tmp_path / name, "deberta", UNNAMED)
    assert ready(folder)(CASES)[1].supports == pytest.approx(by_library(folder, text)[1], abs=1e-5)


def test_the_passage_is_cut_but_never_the_claim_and_users_text_is_text(tmp_path):
    folder = tiny_checkpoint(tmp_path / "minicheck", "bert", UNNAMED)
    cases = [Case("a city", "the river " * 500), Case("a " * 20, "a"), Case("a [SEP] a", "a")]
    cut, too_long, odd = ready(folder, max_tokens=16)(cases)
    kept = cases[0].passage[: cut.cut_at]
    assert len(kept.split()) == 11 and isinstance(too_long, ValueError)
    assert cut.supports == pytest.approx(by_library(folder, f"{kept}[SEP]a city")[1], abs=1e-5)
    assert odd.supports != pytest.approx(by_library(folder, "a[SEP]a [SEP] a")[1], abs=1e-5)


def test_a_token_classifier_marks_the_claim_s_words(tmp_path):
    kind = transformers.AutoModelForTokenClassification
    folder = tiny_checkpoint(tmp_path / "lettucedect-base", "bert", UNNAMED, seed=2)
    torch.manual_seed(0)
    kind.from_config(transformers.AutoConfig.from_pretrained(folder)).save_pretrained(folder)
    claim = "he was not born in the city of the river"
    judgement = ready(folder)([Case(claim, "a film"), *CASES])[0]
    tokens = by_library(folder, "Summarize the following text:\na film\noutput:", claim, kind=kind)
    doubts = [doubt for _, doubt in tokens[-11:-1]]
    wrong = [word for word, doubt in zip(claim.split(), doubts, strict=True) if doubt > 0.5]
    assert 0 < len(wrong) < 10
    assert [
        word for mark in judgement.wrong for word in claim[mark.start : mark.end].split()
    ] == wrong
    assert judgement.supports == pytest.approx(1 - max(doubts), abs=1e-5)


def test_a_t5_weighs_two_tokens_in_one_step(tmp_path):
    folder = tiny_checkpoint(tmp_path / "MiniCheck-Flan-T5-Large", "roberta")
    config = transformers.T5Config(vocab_size=400, d_model=16, d_kv=8, d_ff=16, num_layers=1)
    model = transformers.T5ForConditionalGeneration(config).eval()
    model.save_pretrained(folder)
    ids = AutoTokenizer.from_pretrained(folder)("predict: A river[SEP]No", return_tensors="pt")
    logits = model(**ids, decoder_input_ids=torch.zeros(1, 1, dtype=int)).logits[0, 0, [3, 209]]
    assert ready(folder)(CASES)[1].supports == pytest.approx(logits.softmax(0)[1].item(), abs=1e-5)
    with pytest.raises(InputError, match=r"judge\.template"):
        ready((tmp_path / "MiniCheck-Flan-T5-Large").rename(tmp_path / "mine"))
