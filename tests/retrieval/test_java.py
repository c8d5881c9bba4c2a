"""The shipped Java class is its source, compiled. Run this module to compile it again."""

import subprocess
from pathlib import Path

import pytest

from dream.retrieval.lucene import bridge
from dream.runtime.java import JAVA_VERSION, java_home

SOURCE = Path(bridge.__file__).with_name("Batches.java")


def compile_into(folder):
    options = ["-J-XX:TieredStopAtLevel=1", "-proc:none", "-g:none", "--release", str(JAVA_VERSION)]
    command = [java_home() / "bin" / "javac", *options, "-cp", bridge.anserini_jar(), "-d", folder]
    subprocess.run([*command, SOURCE], check=True, capture_output=True)


def test_the_class_is_what_its_source_gives(tmp_path):
    is_pinned = f'JAVA_VERSION="{JAVA_VERSION}' in (java_home() / "release").read_text()
    if not (is_pinned and (java_home() / "bin" / "javac").exists()):
        pytest.skip(f"this Java has no compiler of version {JAVA_VERSION}")
    compile_into(tmp_path)
    assert (tmp_path / "Batches.class").read_bytes() == SOURCE.with_suffix(".class").read_bytes()


if __name__ == "__main__":
    compile_into(SOURCE.parent)
