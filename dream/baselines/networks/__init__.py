"""The baselines that are torch modules. Importing this package alone loads no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dream.baselines.networks.base import Network


def network_class(name: str) -> type[Network]:
    from dream.baselines.networks import attention, heads, kernels, simplelstm

    classes: dict[str, type[Network]] = {
        "simplelstm": simplelstm.SimpleLstm,
        "te": attention.DecomposableAttention,
        "concat": heads.ConcatenationHead,
        "aggregate": heads.AggregationHead,
        "pool": heads.PoolingHead,
        "gear": heads.SentenceGraphHead,
        "kgat": kernels.KernelHead,
    }
    return classes[name]
