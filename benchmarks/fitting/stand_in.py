"""Trains the small selector that stands in for the default one on FEVER's claims.

    python -m benchmarks.fitting.stand_in DATA INDEX dream/models/stand-in.safetensors

INDEX is of fever-mini. It takes about five core-minutes. dream/models/stand-in.md is the card.
"""

import random
import sys
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save_file

from benchmarks.accuracy.evidence_recall import gold_of, run, with_gold
from dream.config import load_settings
from dream.formats.fever import same_page_key
from dream.pipeline.steps import build_stages
from dream.runtime.batching import pad, token_batches
from dream.runtime.checkpoints import Checkpoint
from dream.runtime.location import Location
from dream.selection import cross_encoder
from dream.selection.cross_encoder import CrossEncoder, relevance, tokenize
from dream.selection.scoring import lexical_bonus, model_text
from dream.selection.stand_in import BACKBONE, STANDS_FOR

SETTINGS = load_settings()
TOKENS, CPU = SETTINGS.selector.max_tokens, torch.device("cpu")
CLAIMS, CLAIMS_FOR_SCALE, CLAIMS_A_STEP = 16_000, 300, 16
RATE, WARM_UP = 3e-4, 0.05
# The weight of a score's squared distance from where it began. Ranking alone would lose the scale.
PULL = 0.02
# A sentence that begins this far behind the gold teaches little.
FAR = 7.0


class Example(NamedTuple):
    pairs: list
    bonus: torch.Tensor
    is_gold: torch.Tensor


def examples(data, index):
    """Each claim with the candidates that the pipeline finds for it, if any of those is gold."""
    claims = random.Random(0).sample(with_gold(data, "train-whole"), CLAIMS)
    rows, _ = run(build_stages(SETTINGS, index, until="retrieve"), claims, no_model=False)
    for claim, row in zip(claims, rows, strict=True):
        gold = {place for group in gold_of(claim) for place in group}
        statement, found = row["statement"], row["candidates"]
        is_gold = [(same_page_key(s["page"]), s["line"]) in gold for s in found]
        if any(is_gold):
            pairs = [(statement, model_text(s)) for s in found]
            bonus = [lexical_bonus(statement, s) for s in found]
            yield Example(pairs, torch.tensor(bonus), torch.tensor(is_gold))


def scored(name, chosen):
    encoder = CrossEncoder(Checkpoint.resolve(name).path(), TOKENS, int8=True, device=CPU)
    scores = torch.tensor(encoder.scores([pair for each in chosen for pair in each.pairs]))
    return scores.split([len(each.pairs) for each in chosen])


def forward(model, tokenizer, batch):
    rows = tokenize(tokenizer, [pair for each in batch for pair in each.pairs], TOKENS)
    groups = token_batches([len(row["input_ids"]) for row in rows], 1024)
    scores = [relevance(model, pad(tokenizer, [rows[n] for n in own], CPU)) for own in groups]
    order = torch.tensor([n for own in groups for n in own]).argsort()
    return torch.cat(scores)[order].split([len(each.pairs) for each in batch])


def contested(chosen, starts):
    for (pairs, bonus, is_gold), start in zip(chosen, starts, strict=True):
        kept = is_gold | (start + bonus > (start + bonus)[is_gold].max() - FAR)
        if not is_gold[kept].all():
            own = [pair for pair, is_kept in zip(pairs, kept, strict=True) if is_kept]
            yield Example(own, bonus[kept], is_gold[kept]), start[kept]


def loss(scores, example, start):
    total = scores + example.bonus
    ranking = total.logsumexp(0) - total[example.is_gold].logsumexp(0)
    return ranking + PULL * (scores - start).square().mean()


def best(chosen, scores):
    return torch.stack([(own + each.bonus).max() for each, own in zip(chosen, scores, strict=True)])


def train(chosen, starts, wanted):
    """`starts` are the small model's scores, and `wanted` the full one's for the first claims."""
    folder, sample = Checkpoint.resolve(BACKBONE).path(), chosen[: len(wanted)]
    model, tokenizer = cross_encoder.load_model(folder)[0], cross_encoder.load_tokenizer(folder)
    cross_encoder._finish_first_token_only(model.eval())
    model.bert.embeddings.requires_grad_(False)
    ours, theirs = torch.cat(starts[: len(wanted)]), torch.cat(wanted)
    slope = theirs.std() / ours.std()
    shift = theirs.mean() - slope * ours.mean()
    model.classifier.weight.data.mul_(slope)
    model.classifier.bias.data.mul_(slope).add_(shift)

    lessons = list(contested(chosen, [slope * start + shift for start in starts]))
    firsts = range(0, len(lessons), CLAIMS_A_STEP)
    weights = {name: value for name, value in model.named_parameters() if value.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), fused=True)
    for first in firsts:
        done, batch = first / len(lessons), lessons[first : first + CLAIMS_A_STEP]
        optimizer.param_groups[0]["lr"] = RATE * min(done / WARM_UP, 1 - done)
        scores = forward(model, tokenizer, [example for example, _ in batch])
        sum(loss(own, *lesson) for own, lesson in zip(scores, batch, strict=True)).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), CLAIMS_A_STEP)
        optimizer.step()
        optimizer.zero_grad()

    # Calibrations read a claim's best score.
    with torch.no_grad():
        ours = best(sample, forward(model, tokenizer, sample))
        model.classifier.bias += (best(sample, wanted) - ours).mean()
    return {name: value.detach().half() for name, value in weights.items()}


def main(data, index, out):
    chosen = list(examples(Path(data), Location.of(index)))
    save_file(
        train(chosen, scored(BACKBONE, chosen), scored(STANDS_FOR, chosen[:CLAIMS_FOR_SCALE])), out
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
