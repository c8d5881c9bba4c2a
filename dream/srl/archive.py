"""AllenNLP's `model.tar.gz`: unpacked without trusting it, and packed for AllenNLP to load."""

import gzip
import shutil
import tarfile
import zlib
from pathlib import Path
from typing import IO

from dream.errors import InputError
from dream.runtime.location import Location
from dream.runtime.own_files import replacing

CONFIG = "config.json"
WEIGHTS = "weights.th"
LABELS = "vocabulary/labels.txt"
NAMESPACES = "vocabulary/non_padded_namespaces.txt"
WORDPIECES = "wordpieces/vocab.txt"
CASING = "wordpieces/tokenizer_config.json"

REQUIRED_FILES = (CONFIG, LABELS, WEIGHTS)
FILES = (CONFIG, LABELS, NAMESPACES, WORDPIECES, CASING, WEIGHTS)

# Three times the weights of BERT-large.
MAX_BYTES = 4 << 30
_MAX_TEXT_BYTES = 32 << 20
_MAX_MEMBERS = 1000


def unpack(stream: IO[bytes], folder: Path, name: str) -> None:
    """Only plain files named in `FILES` are written, so no member can reach outside `folder`."""
    try:
        with gzip.open(stream) as plain, tarfile.open(fileobj=plain, mode="r|") as archive:
            for count, member in enumerate(archive, 1):
                path = member.name.removeprefix("./")
                limit = _MAX_TEXT_BYTES if path in FILES and path != WEIGHTS else MAX_BYTES
                too_large = member.size > limit or member.offset + member.size > MAX_BYTES
                if too_large or count > _MAX_MEMBERS:
                    raise InputError(f"{name} is too large to be a tagger, at {path!r}")
                if path in FILES and member.isreg() and (content := archive.extractfile(member)):
                    (folder / path).parent.mkdir(exist_ok=True)
                    with (folder / path).open("wb") as file:
                        shutil.copyfileobj(content, file, 1 << 20)
            plain.read(1 << 20)  # gzip checks its checksum on reaching the end
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is not a whole .tar.gz archive ({error})") from None
    require_files(Location.of(folder), name)


def pack(folder: Location, archive: Location) -> None:
    """The same model always gives the same bytes."""
    with (
        replacing(archive) as stream,
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w|") as members,
    ):
        for name in FILES:
            if (folder / name).exists():
                member = tarfile.TarInfo(name)
                member.size = (folder / name).size()
                with (folder / name).open() as content:
                    members.addfile(member, content)


def require_files(folder: Location, name: str) -> None:
    for file in REQUIRED_FILES:
        if not (folder / file).exists():
            raise InputError(
                f"{name} has no {file}; name an AllenNLP archive or a folder from `dream train srl`"
            )
