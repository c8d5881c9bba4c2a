"""The `graph` stage: one graph of the claim, one of all its evidence, and a reading order."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from dream.config.structure import GraphSettings
from dream.graph.edges import build_edges
from dream.graph.nodes import sentence_nodes
from dream.graph.ordering import evidence_order
from dream.stage import Stage
from dream.tables import GRAPH


class GraphStage(Stage):
    name = "graph"
    reads = ("statement", "evidence", "roles")
    writes = pa.schema([("graph", GRAPH)])

    def __init__(self, settings: GraphSettings) -> None:
        self.settings = settings

    def identity(self) -> Mapping[str, Any]:
        types = sorted(set(self.settings.node_types))
        return self.settings.model_dump(exclude={"enabled"}) | {"node_types": types}

    def __call__(self, table: pa.Table) -> pa.Table:
        graphs = [self._graphs(**row) for row in table.select(self.reads).to_pylist()]
        return pa.table([pa.array(graphs, GRAPH)], schema=self.writes)

    def _graphs(
        self, statement: str, evidence: Sequence[Mapping[str, Any]], roles: Sequence[Any]
    ) -> dict[str, Any]:
        claim_nodes = sentence_nodes(0, statement, roles[0], self.settings)
        nodes = [
            node
            for position, sentence in enumerate(evidence)
            for node in sentence_nodes(
                position, sentence["text"], roles[1 + position], self.settings
            )
        ]
        edges = build_edges(nodes)
        return {
            "claim": {"nodes": claim_nodes, "edges": build_edges(claim_nodes)},
            "evidence": {"nodes": nodes, "edges": edges},
            "order": evidence_order(len(evidence), nodes, edges),
        }


class NoGraph(Stage):
    """Stands in where parsing is turned off."""

    name = "graph"
    is_cheap = True
    reads = ("statement",)
    writes = GraphStage.writes

    def identity(self) -> Mapping[str, Any]:
        return {"enabled": False}

    def __call__(self, table: pa.Table) -> pa.Table:
        return pa.table([pa.nulls(len(table), GRAPH)], schema=self.writes)
