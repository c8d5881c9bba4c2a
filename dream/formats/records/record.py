"""What every reader of rows takes and gives."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import pyarrow as pa

from dream.formats.files import UnreadableFile
from dream.formats.prose.blocks import Prose

# What the parts of a document are usually called, best first.
TEXT_NAMES = (
    "text",
    "contents",
    "content",
    "body",
    "page_content",
    "passage",
    "document",
    "abstract",
)
TITLE_NAMES = ("title", "headline", "heading", "name")
ID_NAMES = ("id", "doc_id", "document_id", "page_id")
SOURCE_NAMES = ("url", "source", "link", "uri", "path")

_NOT_LETTERS = re.compile(r"[\W_]+")
_NAMES_SHOWN = 12


class BadRow(NamedTuple):
    reason: str
    # Of a sheet that has no rows of text: all of it, which a corpus can still use.
    table: Prose | None = None


class TypedValues(dict[str, Any]):
    """A row from a file that declares its columns' types."""

    __slots__ = ("schema",)
    schema: pa.Schema

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as a plain dictionary, since the schema would outweigh each row."""
        return dict, (dict(self),)


# The file (and sheet), the row's number there, and its values. Blank rows give no record.
Record = tuple[str, int, dict[str, Any] | BadRow]


def plain_name(name: object) -> str:
    """A column's name without case, spaces or punctuation."""
    return _NOT_LETTERS.sub("", str(name).casefold()) or str(name).strip()


@dataclass(frozen=True)
class Reading:
    # The names that the one column which must be there may have, best first.
    main_names: tuple[str, ...]
    # How the user can name that column.
    main_option: str
    encoding: str | None
    max_row_length: int
    # The setting behind `max_row_length`.
    length_setting: str
    # The sheet of a workbook, or the list of a JSON object.
    sheet: str | None = None
    is_corpus: bool = False

    @property
    def takes_tables(self) -> bool:
        """Not if the user named the column of text."""
        return self.is_corpus and len(self.main_names) > 1

    def is_main(self, name: object) -> bool:
        """Whether it is that column, or the one in which a dotted path to it begins."""
        names = (*self.main_names, self.main_names[0].partition(".")[0])
        return isinstance(name, str) and plain_name(name) in map(plain_name, names)

    def too_long(self) -> BadRow:
        return BadRow(
            f"the row is longer than {self.max_row_length:,} characters ({self.length_setting})"
        )

    def no_main_column(self, file: object, found: Iterable[object]) -> UnreadableFile:
        return missing_column(file, self.main_names[0], found, self.main_option)


def missing_column(file: object, name: str, found: Iterable[object], option: str) -> UnreadableFile:
    names = [repr(str(each)[:40]) for each in found if each not in (None, "")]
    listed = ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
    return UnreadableFile(
        file,
        f"no column is named {name!r} (found: {listed or 'none'}); "
        f"put that name in a header row, or name the column with {option}",
    )


def bounded_lines(text: IO[str], limit: int) -> Iterator[str | None]:
    """Each line with its ending, or None in place of one that has over `limit` characters."""
    while line := text.readline(limit + 1):
        if len(line) <= limit or line[-1] == "\n":
            yield line
            continue
        while (rest := text.readline(1 << 20)) and rest[-1] != "\n":
            pass
        yield None
