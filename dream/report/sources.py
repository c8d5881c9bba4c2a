"""The texts that came with the claims, sentence by sentence as the judge had them."""

from collections.abc import Sequence
from typing import Any

from dream.formats.claim import GivenPassage
from dream.pipeline.intake import given_columns
from dream.report.story import SENTENCE_CHARACTERS, Story, clip, passage_name
from dream.retrieval.given import GivenDocument

Source = dict[str, Any]

# By judgement: a claim's sources are shown whole up to so many characters, and else in part.
_WHOLE_CHARACTERS = 20_000
_SENTENCES_AROUND = 4


class Sources:
    """Claims that came with the same passages share them."""

    def __init__(self) -> None:
        self._sources: list[Source] = []
        self._numbers: dict[tuple[GivenPassage, ...], list[int]] = {}

    def attach(self, story: Story, passages: tuple[GivenPassage, ...]) -> None:
        """Tell the story its `sources`, and each of its sentences where `at` in them it stands."""
        if passages not in self._numbers:
            self._numbers[passages] = self._add(passages)
        numbers = {self._sources[number]["page"]: number for number in self._numbers[passages]}
        places = [self._place(numbers.get(each["page"]), each) for each in story["evidence"]]
        if not numbers or None in places:  # they were cut into sentences by other rules
            return
        story["sources"] = list(numbers.values())
        for sentence, place in zip(story["evidence"], places, strict=True):
            sentence["at"] = place
            if place:
                reach = _SENTENCES_AROUND * (sentence["read"] is not False)
                near = range(place[1] - reach, place[1] + reach + 1)
                self._sources[place[0]]["kept"].update(near)

    def shown(self) -> list[Source]:
        """`lines` are [line, text, whether it begins a paragraph, heading], or None if left out."""
        return [
            {name: source[name] for name in ("page", "title", "name")}
            | {"lines": [v if n in source["kept"] else None for n, v in enumerate(source["lines"])]}
            for source in self._sources
        ]

    def _place(self, number: int | None, sentence: Story) -> tuple[int, int] | None:
        if number is None:
            return None
        same = self._sources[number]["places"].get(sentence["text"], {})
        return (number, same.get(sentence["line"], min(same.values()))) if same else None

    def _add(self, passages: Sequence[GivenPassage]) -> list[int]:
        text, places = given_columns(passages).values()
        first = len(self._sources)
        for place in places if passages else ():
            sentences = GivenDocument(text, [place]).sentences
            own = text[place["start"] : place["end"]]
            source: Source = {"page": place["name"], "title": clip(place["title"])}
            names = dict.fromkeys(filter(None, (passage_name(place["name"]), place["title"])))
            source |= {"name": clip(": ".join(names)), "lines": [], "places": {}}
            for number, sentence in enumerate(sentences):
                said = clip(sentence["text"], SENTENCE_CHARACTERS)
                source["places"].setdefault(said, {})[sentence["line"]] = number
                layout = _layout(own, sentence, sentences[number - 1] if number else None)
                source["lines"].append([sentence["line"], said, *layout])
            source["kept"] = set(range(len(sentences) if len(text) <= _WHOLE_CHARACTERS else 1))
            self._sources.append(source)
        return list(range(first, len(self._sources)))


def _layout(text: str, sentence: Story, before: Story | None) -> tuple[bool, str]:
    """A heading is shown where it changes, unless the text itself has just said it."""
    heading = sentence["heading"] or ""
    if not before:
        return True, clip(heading)
    is_new = heading != before["heading"] and heading not in before["text"]
    between = text[before["end"] : sentence["start"]]
    return between.strip(" ") != "", clip(heading) * is_new
