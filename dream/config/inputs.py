"""Settings for reading claims and documents."""

import io
from typing import Annotated, Literal

from pydantic import AfterValidator, PositiveInt

from dream.config.base import Section, one_or_many
from dream.config.filters import Filter
from dream.labels import read_gold_label


def _known_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding; try utf-8, cp1252 or mac-roman") from None
    return name


def _well_formed(text: str) -> str:
    Filter.of(text)
    return text


def _alone(names: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
    if isinstance(names, tuple) and len(names := tuple(dict.fromkeys(names))) < 2:
        return names[0] if names else None
    return names


def _label_pairs(texts: tuple[str, ...]) -> tuple[str, ...]:
    pairs = tuple(pair.strip() for text in texts for pair in text.split(","))
    for pair in pairs:
        if "=" not in pair or not read_gold_label(pair.rpartition("=")[2]):
            raise ValueError(f"{pair!r} is not VALUE=LABEL, as in 1=supported,0=unsupported")
    return pairs


Encoding = Annotated[str, AfterValidator(_known_encoding)]
Filters = Annotated[tuple[Annotated[str, AfterValidator(_well_formed)], ...], one_or_many]


class ClaimSettings(Section):
    claim_column: str | None = None
    """The claim's column, if it has no usual name."""
    id_column: str | None = None
    """The id's column, likewise. Empty: make all ids."""
    label_column: str | None = None
    """The label's column, likewise. Empty: score nothing."""
    label_map: Annotated[tuple[str, ...], one_or_many, AfterValidator(_label_pairs)] = ()
    """What labels that are not understood mean, as in `1=supported,0=unsupported`."""
    context_column: str | None = None
    """The column with a topic or the preceding sentence, if not `context`. Empty: none."""
    evidence_column: Annotated[str | tuple[str, ...] | None, AfterValidator(_alone)] = None
    """One or more columns with each claim's own evidence, in place of an index."""
    question_column: str | None = None
    """The column with the question that the claim answers, if it has no usual name. Empty: none."""
    within_column: str | None = None
    """A column that names one or several documents of the index, which alone give evidence."""
    filters: Filters = ()
    """Conditions on the documents that may give evidence, such as `customer=client` or
    `published<date`: a field that the index keeps, a comparison, and a column of the claims."""
    open_indexes: Annotated[tuple[str, ...], one_or_many] = ()
    """The indexes, by folder name, that are searched whole where they lack a filter's field."""
    kind: Literal["auto", "fever", "other"] = "auto"
    """Whether these are FEVER's claims, each written from a page's introduction. Others get more
    evidence. `auto` is `fever` where most of the index's pages have FEVER's layout."""
    split: Literal["none", "sentences"] = "none"
    """With `sentences`, each row is a paragraph that is checked sentence by sentence."""
    draft: bool | None = None
    """Whether Markdown or plain text is prose, to be checked sentence by sentence, or has a claim a
    line. By default its look decides."""
    limit: PositiveInt | None = None
    """Read only this many rows, from the start."""
    sheet: str | None = None
    """The sheet of a workbook, or the list of a JSON object. By default, each one with claims."""
    encoding: Encoding | None = None
    """The encoding of text files that are not in UTF-8, UTF-16, UTF-32 or Windows-1252."""
    max_claim_length: PositiveInt = 20_000
    """A claim of more characters is rejected."""
    max_row_length: PositiveInt = 4_000_000
    """So is a row of more characters, in all its columns."""

    @property
    def evidence_columns(self) -> tuple[str, ...]:
        named = self.evidence_column or ()
        return (named,) if isinstance(named, str) else named


class DocumentSettings(Section):
    text_column: str | None = None
    """The text's column, if it has no usual name."""
    title_column: str | None = None
    """The title's column, likewise. Empty: none."""
    id_column: str | None = None
    """The id's column, likewise. Empty: use the title."""
    source_column: str | None = None
    """The URL's or source's column, likewise. Empty: none."""
    trust_column: str | None = None
    """A column that holds each document's trust, from 0 (shut out) to 1."""
    fields: Annotated[tuple[str, ...], one_or_many] | None = None
    """Columns, or keys of `metadata`, to keep for `claims.filters`. Null keeps those that the index
    already has."""
    encoding: Encoding | None = None
    """As `claims.encoding`."""
    max_document_size: PositiveInt = 64_000_000
    """A file of more bytes, or a row of more characters, is skipped without being read whole."""
    part_size: PositiveInt = 32_000_000
    """About how many bytes of the corpus an actor takes at a time."""
