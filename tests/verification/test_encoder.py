import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from transformers import AutoModelForSequenceClassification

from dream.errors import InputError
from dream.runtime import attention
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.devices import halve
from dream.runtime.linear import pack_linear_layers
from dream.verification.encoder import Encoder
from dream.verification.pieces import to_pieces
from tests.claim_rows import ROWS, claim_row, passage_of
from tests.tiny_models import FAMILIES, tiny_checkpoint

PASSAGES = [passage_of(row) for row in ROWS]
# From the tiny checkpoints' contradiction, entailment, neutral.
TO_LABELS = [1, 0, 2]


def load(folder, **options):
    return Encoder.load(Checkpoint.resolve(str(folder)), 256, **options)


@pytest.fixture(scope="module", params=FAMILIES)
def encoder(request, checkpoints):
    return load(checkpoints[request.param])


def library_output(encoder, passages):
    model = AutoModelForSequenceClassification.from_pretrained(encoder.classifier.name_or_path)
    texts = [case.passage for case in passages], [case.claim for case in passages]
    inputs = encoder.tokenizer(*texts, padding=True, return_tensors="pt")
    return model, model(**inputs).logits[:, TO_LABELS]


def test_it_equals_its_nli_checkpoint_with_the_evidence_as_premise(encoder):
    _, expected = library_output(encoder, PASSAGES)
    torch.testing.assert_close(encoder(encoder.pieces(PASSAGES)), expected)


@pytest.mark.parametrize("words", [1, 9, 200])  # within the position buckets, and beyond them
def test_debertas_fixed_positions_give_equal_output(checkpoints, words):
    encoder = load(checkpoints["deberta"])
    encoder.for_inference(torch.device("cpu"))
    passages = [passage_of(claim_row("a", ["the city " * (words // 2) + "is"], title=""))] * 2
    passages.append(passage_of(claim_row("a", ["is"], title="")))
    _, expected = library_output(encoder, passages)
    torch.testing.assert_close(encoder(encoder.pieces(passages)), expected)


def test_every_parameter_gets_the_gradient_that_the_library_gives_it(encoder):
    model, expected = library_output(encoder, PASSAGES)
    expected.square().sum().backward()
    encoder(encoder.pieces(PASSAGES)).square().sum().backward()
    ours = dict(encoder.classifier.named_parameters())
    for name, weights in model.named_parameters():
        if name != "transformer.mask_emb":  # XLNet's, for pretraining
            assert ours[name].grad is not None, name
            torch.testing.assert_close(ours[name].grad, weights.grad, atol=1e-4, rtol=1e-3)


def test_batched_equals_single(encoder):
    pieces = encoder.pieces(PASSAGES)
    for together, one in zip(encoder.encode(pieces), pieces, strict=True):
        [alone] = encoder.encode([one])
        torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)


def test_the_summary_is_cls_and_a_node_is_the_mean_of_its_pieces(encoder):
    [pieces] = encoder.pieces([passage_of(claim_row("Oslo", ["a river"]))])
    inputs = encoder.tokenizer("Page: a river", "Oslo", return_tensors="pt")
    [tokens] = encoder.classifier.base_model(**inputs).last_hidden_state
    [encoded] = encoder.encode([pieces])
    in_claim = [side == 1 for side in inputs.sequence_ids()]
    torch.testing.assert_close(encoded.summary, tokens[inputs.tokens().index("[CLS]")])
    torch.testing.assert_close(encoded.claim.states[0], tokens[in_claim].mean(dim=0))


def test_saved_and_loaded_it_gives_equal_output(encoder, tmp_path):
    encoder.save(tmp_path)
    loaded = load(tmp_path)
    assert torch.equal(loaded(loaded.pieces(PASSAGES)), encoder(encoder.pieces(PASSAGES)))


_SENTENCES = st.lists(st.text("abc019", min_size=1, max_size=5), min_size=1, max_size=5)


@settings(max_examples=25)
@given(
    st.lists(_SENTENCES.map(" ".join), min_size=1, max_size=3), st.integers(16, 60), st.randoms()
)
def test_nodes_keep_their_words_through_reordering_and_truncation(
    encoder, sentences, max_tokens, random
):
    order = random.sample(range(len(sentences)), len(sentences))
    row = claim_row("b0 a1", sentences, order=order)
    [pieces] = to_pieces(encoder.tokenizer, [passage_of(row)], max_tokens)
    tokens = [token.strip("#▁Ġ") for token in encoder.tokenizer.convert_ids_to_tokens(pieces.ids)]
    assert len(pieces) <= max_tokens
    assert (pieces.cut_at is not None) == pieces.truncated
    for side, graph in (("claim", pieces.claim_graph()), ("evidence", pieces.evidence_graph())):
        nodes = row["graph"][side]["nodes"]
        assert pieces.truncated or len(graph.nodes) == len(nodes)
        for node, members in zip(graph.nodes, graph.membership, strict=True):
            spelt = "".join(token for token, is_in in zip(tokens, members, strict=True) if is_in)
            assert nodes[node]["text"].startswith(spelt)
            assert pieces.truncated or spelt == nodes[node]["text"]
        assert all(graph.nodes[target] == graph.nodes[source] + 1 for source, target in graph.edges)


def test_a_separator_in_a_users_text_is_text(checkpoints):
    encoder = load(checkpoints["bert"])
    [pieces] = encoder.pieces([passage_of(claim_row("a [SEP] b", ["[SEP]"]))])
    assert pieces.ids.count(encoder.tokenizer.sep_token_id) == 2


@pytest.mark.parametrize("labels", [None, ["relevant"]])
def test_a_model_without_three_verdicts_must_be_trained_first(tmp_path, labels):
    folder = tiny_checkpoint(tmp_path, "bert", labels)
    with pytest.raises(InputError, match="dream train verifier"):
        load(folder)
    encoder = load(folder, for_training=True)
    assert encoder(encoder.pieces(PASSAGES)).shape == (len(PASSAGES), 3)


def test_packed_linear_layers_give_equal_output():
    model = nn.Sequential(nn.Linear(256, 512), nn.GELU(), nn.Linear(512, 256, bias=False))
    inputs = torch.randn(3, 7, 256)
    expected = model(inputs)
    pack_linear_layers(model)
    torch.testing.assert_close(model(inputs[:, :1]), expected[:, :1])
    torch.testing.assert_close(model(inputs), expected)


def test_no_row_of_debertas_attention_is_wholly_masked(checkpoints, monkeypatch):
    monkeypatch.setattr(attention, "_ONE_BY_ONE", set())
    attend, biases = nn.functional.scaled_dot_product_attention, []
    monkeypatch.setattr(
        nn.functional,
        "scaled_dot_product_attention",
        lambda *arguments, **options: biases.append(arguments[3]) or attend(*arguments, **options),
    )
    encoder = load(checkpoints["deberta"])
    encoder(encoder.pieces(PASSAGES))
    assert biases and all(bias.min() < -1e4 < bias.amax(dim=-1).min() for bias in biases)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", FAMILIES)
def test_in_16_bits_the_logits_are_close_and_not_rounded(checkpoints, family, dtype):
    encoder = load(checkpoints[family])
    expected = encoder(pieces := encoder.pieces(PASSAGES))
    halve(encoder.classifier, dtype)
    logits = encoder(pieces)
    torch.testing.assert_close(logits, expected, atol=0.15, rtol=0)
    assert not torch.equal(logits, logits.to(dtype).float())
