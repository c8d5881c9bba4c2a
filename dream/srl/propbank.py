"""Sentences with gold roles, as JSON Lines, and the score of predicted roles against them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from dream.errors import InputError
from dream.srl.frames import VERB, Frame, is_tag
from dream.srl.rows import read_rows


class GoldSentence(NamedTuple):
    words: list[str]
    frames: list[Frame]


class SpanCounts(NamedTuple):
    correct: int
    predicted: int
    gold: int

    @classmethod
    def of(cls, predicted: Iterable[Frame], gold: Iterable[Frame]) -> "SpanCounts":
        """A span is correct if its predicate, role and both ends are. The verb does not count."""
        found, wanted = (
            {(frame.predicate, span) for frame in frames for span in frame.arguments}
            for frames in (predicted, gold)
        )
        return cls(len(found & wanted), len(found), len(wanted))


def span_f1(counts: Iterable[SpanCounts]) -> float:
    correct, predicted, gold = map(sum, zip((0, 0, 0), *counts, strict=True))
    return 2 * correct / (predicted + gold) if correct else 0.0


def read_gold(source: str) -> Iterator[GoldSentence]:
    """A row has `words` and `verbs`, each with `tags`: what `dream parse` writes will do.

    A verb's `index` is by default that of its B-V. One whose `pos` is not V... is left out.
    """
    for where, row in read_rows(source, ("words",)):
        words, verbs = row.get("words"), row.get("verbs")
        if not (_are_strings(words) and isinstance(verbs, list)):
            raise InputError(f"{where}: expected `words`, a list of strings, and `verbs`, a list")
        frames = [_frame(verb, len(row["words"]), where) for verb in verbs]
        yield GoldSentence(row["words"], [frame for frame in frames if frame])


def _are_strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(each, str) and each for each in values)


def _frame(verb: Any, word_count: int, where: str) -> Frame | None:
    tags: Any = verb.get("tags") if isinstance(verb, dict) else None
    if not _are_strings(tags) or len(tags) != word_count:
        raise InputError(f"{where}: each verb needs `tags`, one for each of {word_count} words")
    if wrong := [tag for tag in tags if not is_tag(tag)]:
        raise InputError(f"{where}: {wrong[0]!r} is not a tag; write O, B-ROLE or I-ROLE")
    if not str(verb.get("pos", VERB)).startswith(VERB):
        return None
    index = verb.get("index", tags.index("B-V") if "B-V" in tags else None)
    if not isinstance(index, int) or not 0 <= index < word_count:
        raise InputError(f"{where}: each verb needs a B-V tag, or an `index` into `words`")
    return Frame.from_tags(index, tags)
