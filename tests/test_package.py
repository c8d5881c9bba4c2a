import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_of_the_package_and_nothing_else(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "dream", source / "dream", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {str(f.relative_to(source)) for f in (source / "dream").rglob("*") if f.is_file()}
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(command, cwd=source, check=True, capture_output=True)

    [wheel] = tmp_path.glob("dream-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed := tmp_path / "installed")
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == expected
    data = ["presets/default.yaml", "sample/wiki-pages/wiki-001.jsonl", "report/assets/page.html"]
    assert {f"dream/{name}" for name in data} <= held
    [entry_points] = installed.glob("*.dist-info/entry_points.txt")
    assert "dream = dream.cli.main:main" in entry_points.read_text()
