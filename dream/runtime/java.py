"""Finds the Java that Pyserini needs, or fetches it."""

import os
import re
import shutil
from pathlib import Path

from dream.runtime.conda import conda_prefix

JAVA_VERSION = 21


def _major_version(home: Path) -> int:
    try:
        found = re.search(r'^JAVA_VERSION="(\d+)', (home / "release").read_text(), re.MULTILINE)
    except OSError:
        return 0
    return int(found[1]) if found else 0


def installed_java_home() -> Path | None:
    """A recent enough Java that the machine already has."""
    homes = [Path(os.environ["JAVA_HOME"])] if os.environ.get("JAVA_HOME") else []
    if java := shutil.which("java"):
        homes.append(Path(java).resolve().parent.parent)
    return next((home for home in homes if _major_version(home) >= JAVA_VERSION), None)


def java_home() -> Path:
    return installed_java_home() or (
        conda_prefix(f"openjdk-{JAVA_VERSION}", [f"openjdk {JAVA_VERSION}.*"]) / "lib" / "jvm"
    )
