"""Joins Ray Train's workers into a torch process group. Importing this loads Ray and torch.

Ray's own set-up lets torch open the rendezvous store, which has no authentication, on every address
of the machine. Here it listens only on the node's address in the cluster.
"""

import os
import socket
from dataclasses import dataclass

import ray
import torch
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig
from torch import distributed


class _WithoutGroup(Backend):
    # NCCL links a machine's GPUs directly only if each worker sees them all.
    share_cuda_visible_devices = True


@dataclass
class OwnGroupConfig(TorchConfig):
    """Ray gives each worker its device, and leaves the rest to `join_group`."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _WithoutGroup


def join_group(device: torch.device) -> None:
    context = ray.train.get_context()
    rank, workers = context.get_world_rank(), context.get_world_size()
    if rank == 0:
        host = ray.util.get_node_ip_address()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, 0), family=family)
        port = listener.getsockname()[1]
        store = distributed.TCPStore(
            host, port, workers, True, wait_for_workers=False, master_listen_fd=listener.detach()
        )
        broadcast_from_rank_zero((host, port))
    else:
        host, port = broadcast_from_rank_zero(None)
        store = distributed.TCPStore(host, port, workers)
    # A worker whose peer has died must fail, and not hang.
    os.environ.setdefault("TORCH_NCCL_ASYNC_ERROR_HANDLING", "1")
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=workers)
