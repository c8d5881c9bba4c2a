from dream.config import load_settings
from tests.small_index import index_of, retrieval_stages, through


def test_a_row_brings_its_whole_table_and_the_note_above_it(tmp_path):
    prose = "\n\n".join(f"Paragraph {number} is idle." for number in range(9))
    rows = "".join(f"| Shop{letter} | {ord(letter)} |\n" for letter in "abcdefghijkl")
    table = f"All are in millions.\n\n| name | takings |\n|---|---|\n{rows}"
    (folder := tmp_path / "documents").mkdir()
    (folder / "report.md").write_text(f"{prose}\n\n{table}\n{prose}\n")
    index = index_of(folder, tmp_path / "index").index
    settings = load_settings(None, ["retrieval.candidates=1", "selector.sentences=1"])
    found = through(retrieval_stages(settings, index), "Shopg leads.")[0]["candidates"]
    texts = [sentence["text"] for sentence in found]
    assert sum(text.startswith("name: Shop") for text in texts) == 12
    assert "All are in millions." in texts and "Paragraph 4 is idle." not in texts
