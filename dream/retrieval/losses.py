"""Refuses a build that would cost an index its documents, as after a wrong path or a lost mount."""

from contextlib import suppress

from dream.errors import InputError
from dream.formats.files import find_files
from dream.retrieval.generation import Generation
from dream.retrieval.ledger import Changes
from dream.runtime.location import Location


def real(where: str | Location) -> str:
    place = Location.of(where)
    return place.uri if place.is_remote else str(place.path.resolve())


def is_from(generation: Generation, corpus: str) -> bool:
    return real(generation.corpus) == real(corpus)


def refuse_another_corpus(index: Location, previous: Generation, corpus: str) -> None:
    """Where the earlier corpus is gone, this may be the same one, moved. Its documents tell."""
    is_still_there = False
    with suppress(InputError, OSError):
        is_still_there = not is_from(previous, corpus) and bool(find_files(previous.corpus))
    if is_still_there:
        raise _refusal(f"{index} is the index of {previous.corpus}", "Name another --index")


def refuse_losing_most(
    index: Location, previous: Generation, corpus: str, files: int, changes: Changes
) -> None:
    is_same = is_from(previous, corpus)
    lost = changes.removed + (0 if is_same else changes.replaced)
    held = previous.pages + previous.redirects
    if 2 * lost > held or (lost and 2 * files < previous.corpus_files):
        raise _refusal(
            f"{index} would lose {lost:,} of the {held:,} documents from {previous.corpus}",
            "See that the corpus is all there" if is_same else "Name another --index",
        )


def _refusal(problem: str, advice: str) -> InputError:
    return InputError(f"{problem}, and is left as it is. {advice}, or give `dream index` --replace")
