"""Where results go when the user names no place."""

import os
from pathlib import Path

from dream.errors import InputError
from dream.runtime.location import Location

# Ray unpacks a job's `--working-dir` below a folder of this name, and deletes it afterwards.
_JOB_COPY = "working_dir_files"


def data_home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "dream"


def lasting(where: str | os.PathLike[str] | Location) -> Location:
    """A place for results. Inside a job's temporary copy, relative paths start at `data_home`."""
    location = Location.of(where)
    if location.is_remote or _JOB_COPY not in location.path.parts:
        return location
    if not location.path.is_relative_to(Path.cwd()):
        raise InputError(f"{where} lies in a folder that Ray deletes; name an absolute path")
    return Location.of(data_home() / location.path.relative_to(Path.cwd()))
