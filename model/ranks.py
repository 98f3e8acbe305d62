"""This process's place among the trainers that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as dist

from danvec.conf import machine

T = TypeVar("T")

# Long enough for the first rank to validate and save while the others wait; a dead peer still ends the job.
_TIMEOUT = timedelta(minutes=10)


@dataclass(frozen=True)
class Ranks:
    rank: int
    count: int
    device: torch.device
    sharing: int = 1  # how many consecutive ranks have one memory: those on a machine's CPUs

    def mean(self, *values: float) -> list[float]:
        """The same on every rank, so all take the same decision from it and none is left waiting."""
        total = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(total)
        return (total / self.count).tolist()

    def gather(self, rows: torch.Tensor) -> list[torch.Tensor]:
        """Every rank's rows, which may differ in number."""
        if self.count == 1:
            return [rows]
        sizes = torch.zeros(self.count, dtype=torch.int64, device=self.device)
        sizes[self.rank] = len(rows)
        dist.all_reduce(sizes)
        found = [rows.new_empty(size, *rows.shape[1:]) for size in sizes.tolist()]
        found[self.rank] = rows.contiguous()
        for sending in [dist.broadcast(buffer, rank, async_op=True) for rank, buffer in enumerate(found)]:
            sending.wait()
        return found

    def share(self, tensor: torch.Tensor) -> None:
        """Move a tensor that is equal on all ranks into the memory that they share."""
        if self.sharing == 1:
            return
        place = self.rank % self.sharing
        # Unlike /dev/shm, such a file has no small limit in a container, and cannot outlive its processes.
        with os.fdopen(os.memfd_create("danvec")) as file:
            os.truncate(file.fileno(), tensor.nbytes)
            paths = [""] * self.count
            dist.all_gather_object(paths, f"/proc/{os.getpid()}/fd/{file.fileno()}")
            shared = torch.from_file(paths[self.rank - place], True, tensor.numel(), dtype=tensor.dtype)
            tensor.data = shared.view_as(tensor) if place else shared.view_as(tensor).copy_(tensor)
            machine.return_freed_memory()
            dist.barrier()

    def from_first(self, value: T) -> T:
        values = [value]
        dist.broadcast_object_list(values, src=0)
        return values[0]

    def mixed_precision(self) -> torch.autocast:
        supported = self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast(self.device.type, torch.bfloat16, enabled=supported)


@contextmanager
def joined(threads: int | None = None) -> Iterator[Ranks]:
    """NCCL with one rank a GPU where there are enough GPUs, and gloo elsewhere."""
    machine.reuse_freed_memory()
    neighbours = int(os.environ["LOCAL_WORLD_SIZE"])
    torch.set_num_threads(threads or max(1, machine.cores() // neighbours))
    if torch.cuda.device_count() >= neighbours:
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
        dist.init_process_group("nccl", timeout=_TIMEOUT, device_id=device)
    else:
        device = torch.device("cpu")
        dist.init_process_group("gloo", timeout=_TIMEOUT)
    try:
        yield Ranks(dist.get_rank(), dist.get_world_size(), device, _sharing(neighbours) if device.type == "cpu" else 1)
    finally:
        dist.destroy_process_group()


def _sharing(neighbours: int) -> int:
    """Only when all machines have equally many ranks does a rank's number tell which others are beside it."""
    counts = [0] * dist.get_world_size()
    dist.all_gather_object(counts, neighbours)
    return neighbours if len(set(counts)) == 1 else 1
