"""A few pages in FEVER's layout, and real Lucene indexes built in this process."""

import json
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import Mock, patch

import pyarrow as pa

from dream.config import load_settings
from dream.pipeline.steps import with_kind
from dream.retrieval.stages import retrieve_stage
from dream.runtime.location import Location
from dream.workflows.index import build_index

PAGES = {
    "A_Milli": ["A Milli is a song by Lil Wayne .\tLil Wayne\tLil Wayne", "It won a Grammy ."],
    "Lil_Wayne": ["Dwayne Carter -LRB- born 1982 -RRB- is a rapper .", "", "He grew up poor ."],
    "Savages": ["Savages may refer to several things ."],
    "Savages_-LRB-band-RRB-": ["Savages are a rock band formed in London ."],
    "Savages_-LRB-2012_film-RRB-": [
        "Savages is a thriller directed by Oliver Stone .",
        "It stars Blake Lively .\tBlake Lively\tBlake Lively -LRB-actress-RRB-",
    ],
    "Blake_Lively_-LRB-actress-RRB-": ["She is an actress from Tarzana ."],
    "Blake_Lively_-LRB-ship-RRB-": ["It stars in tales of the sea as a ship ."],
    "Oliver_Stone": ["Oliver Stone is a filmmaker and Vietnam veteran ."],
    "Beyoncé": ["She is a singer from Houston ."],
    "The_Beatles": ["They were a group from Liverpool ."],
    "Hummingbird": ["It is a bird of the Americas ."],
    "NaN": ["It is a value that is not a number ."],
    "1984": ["It was a leap year ."],
}


def write_pages(file, pages):
    file.parent.mkdir(parents=True, exist_ok=True)
    records = (
        {"id": page, "text": "", "lines": "\n".join(f"{n}\t{line}" for n, line in enumerate(lines))}
        for page, lines in pages.items()
    )
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


@contextmanager
def actors_in_process(mapper=map):
    with ExitStack() as stack:
        for module in ("dream.workflows.index", "dream.workflows.train.mining"):
            for name, stand_in in {
                "ray_session": lambda settings: nullcontext(Mock()),
                "require_visible": Mock(),
                "map_on_actors": lambda worker, items, *_: mapper(worker, items),
            }.items():
                stack.enter_context(patch(f"{module}.{name}", stand_in))
        yield


def index_of(corpus, folder, *overrides, mapper=map, **options):
    with actors_in_process(mapper):
        settings = load_settings(None, overrides)
        return build_index(str(corpus), Location.of(folder), settings, **options)


def through(stages, *statements, **columns):
    """The rows that `stages` make of these statements."""
    blank = pa.nulls(len(statements), pa.string())
    table = pa.table({"statement": pa.array(statements, pa.string()), "context": blank, **columns})
    for stage in stages:
        stage.setup()
        output = stage(table.select(stage.reads))
        assert output.schema == stage.writes
        for name in output.column_names:
            table = table.append_column(name, output[name])
    return table.to_pylist()


def retrieval_stages(settings, index):
    return [retrieve_stage(with_kind(settings, index), index)]
