"""The manual's Python examples, and the real default models, on the bundled sample."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import dream
from dream.cli.main import main
from dream.config import loading
from dream.workflows.full_pipeline import SAMPLE
from tests.runs import read_jsonl
from tests.small_index import index_of
from tests.tiny_models import tiny_checkpoint

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "indexes" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Those that need Ray or MLflow are run by the tests that have these.
EXAMPLES = {
    str(page.relative_to(ROOT)): code
    for page in PAGES
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))
    and (code := "\n".join(block for block in blocks if not re.search("ray.data|mlflow", block)))
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the examples name, and a `default` preset with tiny models."""
    folder = tmp_path_factory.mktemp("reader")
    index_of(SAMPLE / "wiki-pages", folder / "indexes" / "handbook")
    pd.DataFrame({"claim": ["Zzz qqq.", "Paris is a city."]}).to_excel(folder / "claims.xlsx")
    (folder / "indexes" / "fever").symlink_to("handbook")
    (folder / "presets").mkdir()
    (folder / "presets" / "default.yaml").write_text(
        "extends: null\ntracking: {enabled: false}\n"
        f"selector: {{model: {tiny_checkpoint(folder / 'selector', labels=['score'])}}}\n"
        f"verifier: {{model: {tiny_checkpoint(folder / 'verifier')}}}\n"
    )
    return folder


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_of_a_page_run(page, folder, monkeypatch, capsys, without_ray):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")  # stock Pyserini wants one to be imported
    monkeypatch.setattr(loading, "PRESETS", folder / "presets")
    (folder / "example.py").write_text(code := EXAMPLES[page])
    if "pyserini" in code:  # a Java that is already running has another working folder
        subprocess.run([sys.executable, "example.py"], check=True)
    else:
        runpy.run_path("example.py")
    assert capsys.readouterr().out or "print(" not in code


def prose(page):
    return re.sub(r"^ *```.*?```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in (*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("dream/*/README.md")):
        text = re.sub(r"`[^`]*`", "", prose(page))
        for file, anchor in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"#]*)#?([^)"]*)', text):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


def test_the_default_models_get_a_dozen_claims_right(folder):
    rows = read_jsonl(SAMPLE / "dev.jsonl")[:12]
    checked = dream.Checker(folder / "indexes" / "handbook").check(rows)
    assert len({row["label"] for row in rows}) == 3
    assert sum(row["verdict"] == row["gold_label"] for row in checked) >= 10
    for row in checked:
        found = [{"page": s["page"], "line": s["line"]} for s in row["evidence"]]
        assert row["attention"] and bool(row["unsupported"]) == (row["verdict"] != "SUPPORTS")
        sets = row["gold_evidence"]
        assert not sets or any(all(place in found for place in gold) for gold in sets)


def test_the_default_models_name_the_wrong_word_and_the_right_one(capsys, tmp_path):
    (file := tmp_path / "bridge.txt").write_text("The bridge opened in 1989. It has four lanes.")
    assert (
        main(["check", "The bridge opened in 1998.", "It has four lanes.", f"--against={file}"])
        == 0
    )
    [line] = [line for line in capsys.readouterr().out.splitlines() if "Unsupported" in line]
    assert 'claims "1998"; the evidence says "1989"' in line


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"dream {dream.__version__}\n"
