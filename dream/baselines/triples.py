"""Subject, predicate and object, from the semantic roles of a claim that brings none."""

from collections.abc import Sequence
from itertools import groupby

import pyarrow as pa

from dream import tables
from dream.baselines.pairs import Pair, Triple
from dream.config.structure import SrlSettings
from dream.graph.nodes import node_type
from dream.srl.frames import VERB
from dream.srl.stages import ParseStage
from dream.tables import Row


def triples_from_roles(claim: str, roles: Sequence[Row]) -> tuple[Triple, ...]:
    """For each verb: the argument before it, and each element after it in turn.

    As in FEVER-Simple, a predicate includes its auxiliaries and negation: "did not act".
    """
    triples = []
    for _, frame in groupby(roles, key=lambda element: element["frame"]):
        elements = list(frame)
        verb = next((element for element in elements if element["role"] == VERB), None)
        if verb is None:
            continue
        arguments = [element for element in elements if node_type(element["role"]) == "argument"]
        before = [element for element in arguments if element["end"] <= verb["start"]]
        subject, start = "", verb["start"]
        if before:
            subject = claim[before[-1]["start"] : before[-1]["end"]]
            # A subject that is shared with an earlier verb lies far away.
            if len(claim[before[-1]["end"] : start].split()) <= 2:
                start = before[-1]["end"]
        end, objects = verb["end"], list[str]()
        for element in elements:
            if element["start"] >= verb["end"]:
                if node_type(element["role"]) == "negation" and not objects:
                    end = element["end"]
                else:
                    objects.append(claim[element["start"] : element["end"]])
        triples += [Triple(subject, claim[start:end].strip(), text) for text in objects or [""]]
    return tuple(triples)


def with_triples(pairs: Sequence[Pair], settings: SrlSettings) -> list[Pair]:
    """Runs the pipeline's `parse` stage here, and loads it only if a pair lacks triples."""
    if not (claims := list(dict.fromkeys(pair.claim for pair in pairs if not pair.triples))):
        return list(pairs)
    (stage := ParseStage(settings)).setup()
    no_evidence = pa.array([[]] * len(claims), tables.EVIDENCE)
    parsed = stage(pa.table({"statement": claims, "evidence": no_evidence}))["roles"].to_pylist()
    found = {c: triples_from_roles(c, roles) for c, [roles] in zip(claims, parsed, strict=True)}
    return [pair._replace(triples=pair.triples or found[pair.claim]) for pair in pairs]
