"""The columns that stages agree on.

    (input)   claim, context, question, paragraph_part, sequel,
              within_ids, filter_cells, given_evidence, given_passages
    screen    statement, probe, other_probes, screen_flags
    retrieve  pages, candidates
    select    selected (when a hop follows) or evidence
    hop       hop_pages, hop_candidates
    rescore   evidence
    parse     roles, after the stage and column `predicates` where the engine is `bert`
    graph     graph
    figures   working, figures_vetoes
    verify    JUDGEMENT, and unsupported if its judge marks words
    mention   mention_vetoes
    mend      mended
    calibrate PROBABILITIES
    correct   correction
    decide    PROBABILITIES and unsupported again, after every column named `*_vetoes`
    weigh     source_judgements
    conflict  conflict, conflict_flags
    ladder    rungs, ladder_flags; then `verify-2` to `ladder-2` for a second judge, and so on
    cite      citations, cite_flags

`statement` is the claim as the models read it. Every column named `*_flags` ends up in the
published `flags`. `label` and `gold_evidence` stay with the driver: no stage may read them.
"""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

Row = Mapping[str, Any]

STRINGS = pa.list_(pa.string())

# Why a row gets no verdict; null for a healthy row. Stages only see healthy rows.
REJECT = "reject"

GOLD_COLUMNS = ("label", "gold_evidence")

# Alternative sets of sentences; any one whole set is enough.
GOLD_EVIDENCE = pa.list_(pa.list_(pa.struct([("page", pa.string()), ("line", pa.int32())])))

# `page` is the corpus's own id, untouched. `title` and `text` are clean text for people and models.
SENTENCE_FIELDS = [
    pa.field("page", pa.string()),
    pa.field("line", pa.int32()),
    pa.field("title", pa.string()),
    pa.field("text", pa.string()),
    pa.field("source", pa.string()),
    # The user's weight for the source, if there is one.
    pa.field("trust", pa.float64()),
    # Where it stands, if its reader knew: under which heading, and on which page of a PDF.
    pa.field("heading", pa.string()),
    pa.field("page_number", pa.int32()),
    # Its characters in the text that came with the claim.
    pa.field("start", pa.int32()),
    pa.field("end", pa.int32()),
    # True if it is there only because of the sentence beside it.
    pa.field("neighbour", pa.bool_()),
    # The name of its index, in a run that has several.
    pa.field("index", pa.string()),
]

# `title_match` is how well the claim names the page, from 0 to 1. Nothing in a candidate depends
# on corpus statistics, so an unrelated change to the corpus leaves the models' input as it was.
CANDIDATES = pa.list_(pa.struct([*SENTENCE_FIELDS, pa.field("title_match", pa.float32())]))

# `via` is the position in `selected` of the sentence that led to it.
HOP_CANDIDATES = pa.list_(pa.struct([*CANDIDATES.value_type, pa.field("via", pa.int32())]))

# The page of evidence that came with the claim as a single text with no name.
GIVEN_PAGE = "input"

# The texts that `given_evidence` was joined from, each by its characters in it.
PASSAGES = pa.list_(
    pa.struct(
        [("name", pa.string()), ("title", pa.string()), ("start", pa.int32()), ("end", pa.int32())]
    )
)

# The values of `paragraph_part`, which is null for a whole row. LAYOUT is a table's header, a
# list of sources or a model's thinking. The context of an ITEM or a TABLE_ROW ends with the line
# that stands above it.
SENTENCE, ITEM, TABLE_ROW = "sentence", "item", "table row"
HEADING, CODE, LAYOUT = "heading", "code", "layout"

# The flag of a sentence that asserts nothing, such as a greeting. Its `statement` is empty.
ASSERTS_NOTHING = "no_claim"
# How the `probe` of a claim that the sources leave out a topic begins. Of one that they leave a
# question open, the probe is its answer "yes".
PROBE = "The text mentions"
NO_EVIDENCE = "no_evidence"
NOT_ENGLISH = "not_english"
# Of a claim that found nothing in a document of which a part, such as a scanned page, was not read.
PARTLY_READ = "partly_read"
# The judge abstained.
NOT_JUDGED = "not_judged"
# It went up the ladder, where the judge abstained, so a doubtful verdict stands.
UNCONFIRMED = "unconfirmed"
# A rule has failed it.
VETOED = "vetoed"
# It is in doubt, and its answer passes all the same.
DOUBTFUL = "doubtful"
WRONG_CITATION = "wrong_citation"
IN_CONFLICT = "conflict"

# Best first. `hop` marks a sentence that was reached through another one.
EVIDENCE = pa.list_(
    pa.struct([*SENTENCE_FIELDS, pa.field("score", pa.float32()), pa.field("hop", pa.bool_())])
)

# One element of a tuple. `frame` numbers the tuples of a sentence, `role` is PropBank's name, and
# `start` and `end` are character offsets into the statement or the evidence sentence's `text`.
ROLE_FIELDS = [
    pa.field("frame", pa.int32()),
    pa.field("role", pa.string()),
    pa.field("start", pa.int32()),
    pa.field("end", pa.int32()),
]

# The statement's roles, then those of each evidence sentence.
ROLES = pa.list_(pa.list_(pa.struct(ROLE_FIELDS)))

# Likewise, the numbers of the words that are predicates.
PREDICATES = pa.list_(pa.list_(pa.int32()))

# `sentence` is a position in `evidence`; it is 0 throughout the claim's graph.
NODE = pa.struct(
    [
        pa.field("sentence", pa.int32()),
        *ROLE_FIELDS,
        pa.field("type", pa.string()),
        pa.field("text", pa.string()),
    ]
)

# Undirected and listed once, with source < target. `cross` edges join different tuples.
EDGE = pa.struct([("source", pa.int32()), ("target", pa.int32()), ("cross", pa.bool_())])

_ONE_GRAPH = pa.struct([("nodes", pa.list_(NODE)), ("edges", pa.list_(EDGE))])

# `order` lists every position in `evidence` once, in the order that the encoder reads them.
GRAPH = pa.struct(
    [("claim", _ONE_GRAPH), ("evidence", _ONE_GRAPH), ("order", pa.list_(pa.int32()))]
)

PROBABILITY_COLUMNS = ("p_supports", "p_refutes", "p_not_enough_info")

JUDGEMENT = pa.schema(
    [
        # Before calibration, in the order of LABELS.
        ("logits", pa.list_(pa.float32())),
        # The positions in `evidence` that the verifier read.
        ("evidence_read", pa.list_(pa.int32())),
        # (claim nodes, evidence nodes); null for a bare encoder.
        ("attention", pa.list_(pa.list_(pa.float32()))),
        ("verify_flags", STRINGS),
    ]
)

# Characters of `claim` that the evidence does not support. `against` is what stands in their place,
# if anything does: those characters of the sentence at the position `evidence`.
UNSUPPORTED = pa.list_(
    pa.struct(
        [
            ("start", pa.int32()),
            ("end", pa.int32()),
            ("text", pa.string()),
            ("probability", pa.float32()),
            ("against", pa.string()),
            ("evidence", pa.int32()),
            ("evidence_start", pa.int32()),
            ("evidence_end", pa.int32()),
        ]
    )
)

# Why a claim may not pass, whatever the judge says: the `rule` that found it, the failing `verdict`
# that it asks for, and the words at fault.
VETOES = pa.list_(
    pa.struct([("rule", pa.string()), ("verdict", pa.string()), *UNSUPPORTED.value_type])
)

# What follows from a `page` of the evidence by computing, as sentences that the judge reads. Each
# bears on characters of `statement`.
WORKING = pa.list_(
    pa.struct(
        [("start", pa.int32()), ("end", pa.int32()), ("text", pa.string()), ("page", pa.string())]
    )
)

PROBABILITIES = pa.schema(
    [
        ("verdict", pa.string()),
        ("confidence", pa.float32()),
        *[(name, pa.float32()) for name in PROBABILITY_COLUMNS],
        # The judge, rule or stage that decided.
        ("judged_by", pa.string()),
    ]
)

# Where sources disagree: each one's verdict, and its best sentence, at `position` in `evidence`.
CONFLICT = pa.list_(
    pa.struct(
        [
            *(PROBABILITIES.field(name) for name in ("verdict", "confidence")),
            pa.field("position", pa.int32()),
            *SENTENCE_FIELDS,
        ]
    )
)

# `cited_as` is null for a passage that the claim could have cited, and `passage` for one that does
# not exist. `supports` holds for all its passages together, and is null if that was not checked.
CITATIONS = pa.list_(
    pa.struct([("passage", pa.string()), ("cited_as", pa.string()), ("supports", pa.bool_())])
)

VERDICT = pa.unify_schemas([PROBABILITIES, JUDGEMENT])

# What each judge of a ladder that was asked made of the row. One that abstained has only its name.
RUNGS = pa.list_(
    pa.struct(
        [
            pa.field("judge", pa.string()),
            *map(VERDICT.field, ("verdict", "confidence", "logits", "evidence_read")),
        ]
    )
)

# What the built-in stages write, other than flags.
STAGE_COLUMNS = {
    "statement": pa.string(),
    "pages": STRINGS,
    "candidates": CANDIDATES,
    "selected": EVIDENCE,
    "hop_pages": STRINGS,
    "hop_candidates": HOP_CANDIDATES,
    "evidence": EVIDENCE,
    "roles": ROLES,
    "graph": GRAPH,
    "working": WORKING,
    **{field.name: field.type for field in VERDICT},
    "unsupported": UNSUPPORTED,
    "correction": pa.string(),
}

# Before the name of one of the claims' own columns, on its way to a user's stage that reads it.
INPUT_PREFIX = "input:"


def is_given(sentence: Mapping[str, Any]) -> bool:
    """Whether it came with the claim, and so was not searched for."""
    return sentence["page"] == GIVEN_PAGE or sentence.get("start") is not None
