"""Files to check claims against with no index, read as passages that come with each claim."""

import logging
from collections.abc import Iterator, Sequence

from dream.config.inputs import DocumentSettings
from dream.errors import InputError
from dream.formats.claim import GivenPassage
from dream.formats.corpus import corpus_parts
from dream.formats.document import Document
from dream.formats.fever import sentences
from dream.formats.files import find_files

logger = logging.getLogger(__name__)

# These are read as they are, so that offsets are the file's own.
_AS_WRITTEN = (".txt", ".md", ".markdown", ".json")
_MOST_BYTES = 32_000_000


class PartlyRead(GivenPassage):
    """A document of which some part, such as a scanned page, could not be read."""


def passages_in(sources: Sequence[str], settings: DocumentSettings) -> tuple[GivenPassage, ...]:
    """Each source is a file, folder or glob."""
    passages: list[GivenPassage] = []
    for source in sources:
        files = find_files(source)
        if sum(file.size for file in files) > _MOST_BYTES:
            raise InputError(
                f"{source} has over {_MOST_BYTES:,} bytes; use `dream index` and --index"
            )
        if all(file.suffix in _AS_WRITTEN for file in files):
            found = []
            for file in files:
                with file.open_text(settings.encoding) as stream:
                    found.append(GivenPassage(file.name, stream.read()))
        else:
            found = list(_extracted(source, settings))
        if not any(passage.text.strip() for passage in found):
            raise InputError(f"{source} holds no text to check against")
        passages += found
    return tuple(passages)


def _extracted(source: str, settings: DocumentSettings) -> Iterator[GivenPassage]:
    for part in corpus_parts(source, settings):
        for document in part.read():
            if isinstance(document, Document):
                lines = ("# " * (s.text == s.heading) + s.text for s in sentences(document))
                kind = PartlyRead if document.has_unread else GivenPassage
                yield kind(document.id, "\n\n".join(lines), document.title)
            else:
                logger.warning("Skipped in %s: %s", document.file, document.reason)
