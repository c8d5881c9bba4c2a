"""Accuracy and speed of the semantic-role engines on the verbs of `propbank-ewt/dev.jsonl`.

python -m benchmarks.accuracy.semantic_roles --data DATA dependency
python -m benchmarks.accuracy.semantic_roles --data DATA bert --tagger MODEL
python -m benchmarks.accuracy.semantic_roles --data DATA allennlp --tagger MODEL

Spans must be exact, and the verb itself does not count. Speeds are for one thread, in CPU time.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil
import torch
from threadpoolctl import threadpool_limits

from dream.cli.printing import print_table
from dream.config.structure import GraphSettings, SrlSettings
from dream.graph.nodes import node_type
from dream.srl.engines import EngineChoice
from dream.srl.frames import Frame
from dream.srl.parser import RoleParser
from dream.srl.propbank import GoldSentence, SpanCounts, read_gold, span_f1

COMPARED_SENTENCES = 500
COMPARED_ROUNDS = 5

Frames = Sequence[Sequence[Frame]]


def cpu_seconds() -> float:
    """Of this process and its live children, among them AllenNLP's."""
    here = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (here, *here.children(recursive=True)))


def timed(work: Callable, *arguments: object) -> tuple[list, float]:
    started = cpu_seconds()
    return work(*arguments), cpu_seconds() - started


def as_nodes(frames: Sequence[Frame]) -> list[Frame]:
    """With each role replaced by its node type, and those that make no node left out."""
    wanted = set(GraphSettings().node_types) - {"verb"}
    return [
        Frame(
            frame.predicate,
            tuple(
                span._replace(role=node_type(span.role))
                for span in frame.spans
                if node_type(span.role) in wanted
            ),
        )
        for frame in frames
    ]


def scores(found: Frames, gold: Frames) -> list[str]:
    labelled = span_f1(map(SpanCounts.of, found, gold))
    collapsed = span_f1(map(SpanCounts.of, map(as_nodes, found), map(as_nodes, gold)))
    return [f"{100 * labelled:.1f}", f"{100 * collapsed:.1f}"]


def accuracy(parser: RoleParser, sentences: list[GoldSentence]) -> None:
    words, gold = zip(*sentences, strict=True)
    given = parser.parse_words(words, [[frame.predicate for frame in frames] for frames in gold])
    found, seconds = timed(parser.parse_words, words)
    print(f"{len(words):,} sentences, {sum(map(len, gold)):,} verbs")
    print_table(
        [
            ("predicates", "labelled span F1", "span F1 by node type", "sentences/s"),
            ("given", *scores(given, gold)),
            ("found", *scores(found, gold), f"{len(words) / seconds:.0f}"),
        ]
    )


def comparison(parsers: dict[str, RoleParser], sentences: list[GoldSentence]) -> None:
    """The engines take turns, so that a busy machine slows both alike."""
    words = [sentence.words for sentence in sentences[:COMPARED_SENTENCES]]
    frames: dict[str, list[Frame]] = {name: [] for name in parsers}
    seconds = dict.fromkeys(parsers, 0.0)
    for parser in parsers.values():
        parser.parse_words(words[:5])
    for turn in range(COMPARED_ROUNDS):
        for name, parser in parsers.items():
            found, spent = timed(parser.parse_words, words[turn::COMPARED_ROUNDS])
            frames[name] += [frame for sentence in found for frame in sentence]
            seconds[name] += spent
    same = sum(ours == theirs for ours, theirs in zip(*frames.values(), strict=True))
    print_table(
        [
            ("identical frames", f"{same:,} of {len(frames['bert']):,}"),
            *((f"{name}, sentences/s", f"{len(words) / seconds[name]:.1f}") for name in parsers),
            ("ratio", f"{seconds['allennlp'] / seconds['bert']:.2f}"),
        ]
    )


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    options.add_argument("engine", choices=("dependency", "bert", "allennlp"))
    options.add_argument("--data", type=Path, required=True, help="holds propbank-ewt/")
    options.add_argument("--tagger", help="a trained folder or an AllenNLP archive")
    arguments = options.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)

    def load(engine: str) -> RoleParser:
        return EngineChoice(SrlSettings(engine=engine, model=arguments.tagger)).load()

    sentences = list(read_gold(str(arguments.data / "propbank-ewt" / "dev.jsonl")))
    if arguments.engine == "allennlp":
        comparison({engine: load(engine) for engine in ("bert", "allennlp")}, sentences)
    else:
        accuracy(load(arguments.engine), sentences)


if __name__ == "__main__":
    main()
