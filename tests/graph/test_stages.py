"""The examples of Zhong et al. (2020), from their text to their graphs."""

import pyarrow as pa
import pytest

from dream.config import Settings
from dream.graph.stages import GraphStage
from dream.srl.stages import ParseStage
from dream.tables import EVIDENCE

FIGURE_1 = (
    "The Rodney King riots took place in the most populous county in the USA.",
    "The 1992 Los Angeles riots, also known as the Rodney King riots were a series of riots, "
    "lootings, arsons, and civil disturbances that occurred in Los Angeles County, California in "
    "April and May 1992.",
    "Los Angeles County, officially the County of Los Angeles, is the most populous county in the "
    "USA.",
)
FIGURE_5 = (
    "Congressional Space Medal of Honor is the highest award given only to astronauts by NASA.",
    "The highest award given by NASA, Congressional Space Medal of Honor is awarded by the "
    "President of the United States in Congress's name on recommendations from the Administrator "
    "of the National Aeronautics and Space Administration.",
    "To be awarded the Congressional Space Medal of Honor, an astronaut must perform feats of "
    "extraordinary accomplishment while participating in space flight under the authority of NASA.",
)
MEDAL = "Congressional Space Medal of Honor"


@pytest.fixture(scope="module")
def graph_of():
    stages = [ParseStage(Settings().srl), GraphStage(Settings().graph)]
    for stage in stages:
        stage.setup()

    def graph_of(claim, *sentences):
        evidence = pa.array([[{"text": text} for text in sentences]], EVIDENCE)
        table = pa.table({"statement": [claim], "evidence": evidence})
        for stage in stages:
            table = table.append_column(stage.writes[0], stage(table)[0])
        graph = table["graph"][0].as_py()
        for side, texts in (("claim", [claim]), ("evidence", sentences)):
            for node in graph[side]["nodes"]:
                assert node["text"] == texts[node["sentence"]][node["start"] : node["end"]]
        return graph

    return graph_of


def tuples(graph):
    grouped = {}
    for node in graph["nodes"]:
        grouped.setdefault((node["sentence"], node["frame"]), set()).add(node["text"])
    return grouped.values()


def links_between_sentences(graph):
    pairs = [(graph["nodes"][e["source"]], graph["nodes"][e["target"]]) for e in graph["edges"]]
    return [(a["text"], b["text"]) for a, b in pairs if a["sentence"] != b["sentence"]]


def test_figure_1_links_its_sentences_through_los_angeles_county(graph_of):
    assert (
        "in Los Angeles County, California",
        "Los Angeles County, officially the County of Los Angeles",
    ) in links_between_sentences(graph_of(*FIGURE_1)["evidence"])


def test_linked_sentences_become_neighbours(graph_of):
    claim, first, second = FIGURE_1
    assert graph_of(claim, first, "Cats eat fish.", second)["order"] == [0, 2, 1]


def test_figure_5_has_the_papers_tuples(graph_of):
    graph = graph_of(*FIGURE_5)
    expected = {
        "claim": [
            {MEDAL, "is", "the highest award given only to astronauts by NASA"},
            {"the highest award", "given"},
        ],
        "evidence": [
            {"The highest award", "given", "by NASA"},
            {MEDAL, "awarded", "by the President of the United States"},
            {"awarded", f"the {MEDAL}"},
            {"an astronaut", "perform", "feats of extraordinary accomplishment"},
            {"an astronaut", "participating", "in space flight", "under the authority of NASA"},
        ],
    }
    for side, wanted in expected.items():
        for elements in wanted:
            assert any(elements <= found for found in tuples(graph[side])), elements
    assert (MEDAL, f"the {MEDAL}") in links_between_sentences(graph["evidence"])


def test_a_sentence_with_no_verb_is_one_node_and_a_blank_one_none(graph_of):
    graph = graph_of(" The 1992 riots. ", "", "Los Angeles")
    assert [node["text"] for node in graph["claim"]["nodes"]] == ["The 1992 riots."]
    assert [node["sentence"] for node in graph["evidence"]["nodes"]] == [1]
    assert graph["order"] == [0, 1]
    assert graph_of("Paris is a city.")["evidence"] == {"nodes": [], "edges": []}
