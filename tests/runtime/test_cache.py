import os
import shutil
from types import SimpleNamespace

from dream.runtime.cache import cached_folder


def test_idle_copies_give_way_oldest_first_and_held_ones_never(tmp_path, monkeypatch):
    monkeypatch.setenv("DREAM_CACHE", str(tmp_path))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=2500))

    def fill(folder):
        (folder / "data").write_bytes(bytes(100))

    cached_folder("java", fill)
    held = cached_folder("copies/held", fill)
    os.utime(held.with_suffix(".used"), (0, 0))
    for age, name in enumerate(["first-release", "old", "recent", "latest"]):
        (copy := held.with_name(name)).mkdir()
        fill(copy)
        copy.with_suffix(".whole").touch()
        if age:
            copy.with_suffix(".used").touch()
            os.utime(copy.with_suffix(".used"), (age, age))

    cached_folder("copies/new", fill)

    left = {file.parent.name for file in tmp_path.rglob("data")}
    assert left == {"java", "held", "recent", "latest", "new"}
    assert (cached_folder("copies/old", fill) / "data").exists()
