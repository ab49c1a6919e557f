"""Training in one process, or in several under torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from pointuq_edge.training.devices import open_device

# The others wait while the first process prepares the data.
_PATIENCE = timedelta(days=1)


@contextmanager
def training_device(name: str) -> Iterator[torch.device]:
    """This process's device. Under torchrun, it joins the other processes for as long as the block runs."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield open_device(name)
        return
    device = open_device(f"cuda:{os.environ['LOCAL_RANK']}" if name == "cuda" else name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def process_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def process_number() -> int:
    """The first, 0, is the only one that writes."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def wait_for_all() -> None:
    if distributed.is_initialized():
        distributed.barrier()
