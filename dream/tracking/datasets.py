"""The claims that a job used, as MLflow's datasets, and its index."""

import json
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from dream.errors import InputError
from dream.formats.files import find_files, without_surrogates
from dream.runtime.hashing import fingerprint, stream_checksum
from dream.tracking.entry import Entry
from dream.tracking.job import CHECKED, TRUST, Job


class Dataset(NamedTuple):
    source: str
    digest: str
    size: Mapping[str, int]


def read_datasets(job: Job, *, is_late: bool) -> dict[str, Dataset]:
    """By their use. If the job is long over, files that have changed since say nothing of it."""
    found = {}
    limit = job.settings["claims"]["limit"]
    for use, source in job.inputs.items():
        try:
            files = list(dict.fromkeys(file.location for file in find_files(source)))
            stamps = [file.stamp() for file in files]
            if is_late and any(changed / 1e9 > job.started for _, changed in stamps):
                continue
            checksums = []
            for file in files:
                with file.open() as stream:
                    checksums.append(stream_checksum(stream))
        except (InputError, OSError):
            continue
        part = [limit] if limit and use != TRUST else []
        digest = fingerprint(checksums, *part) if part or checksums[1:] else checksums[0]
        size = {"bytes": sum(size for size, _ in stamps), "files": len(files)}
        found[use] = Dataset(source, digest, size)
    return found


def with_rows(datasets: Mapping[str, Dataset], rows: int) -> dict[str, Dataset]:
    """`rows` is the number of claims that were checked."""
    return {
        use: each._replace(size={"num_rows": rows, **each.size}) if use == CHECKED else each
        for use, each in datasets.items()
    }


def log_datasets(
    entry: Entry, datasets: Mapping[str, Dataset], index: Mapping[str, Any] | None
) -> None:
    from mlflow import entities

    # As tags: the list of runs shows only one dataset of each, which should be the claims.
    names = {
        "path": "dream.index",
        "identity": "dream.index_identity",
        "pages": "dream.index_pages",
    }
    entry.log(tags={tag: (index or {}).get(key) for key, tag in names.items()})
    inputs = [
        entities.DatasetInput(
            entities.Dataset(
                name=without_surrogates(_name(source)),
                digest=digest,
                source_type="s3" if source.startswith("s3://") else "local",
                source=json.dumps({"uri": source}),
                profile=json.dumps(size),
            ),
            [entities.InputTag("mlflow.data.context", use)],
        )
        for use, (source, digest, size) in datasets.items()
    ]
    if inputs:
        entry.client.log_inputs(entry.id, inputs)


def _name(source: str) -> str:
    path = PurePosixPath(source)
    return f"{path.parent.name}/{path.name}" if path.name.startswith("*") else path.name
