"""Save and restore training in one safetensors file: whole or absent, and free of pickle."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn
from torch.optim import Optimizer


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    waited: float = 0.0  # of those seconds, for batches
    history: list[dict[str, Any]] = field(default_factory=list)


def save_checkpoint(path: Path, network: nn.Module, optimisers: list[Optimizer], progress: Progress) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": tensor for name, tensor in state.items()}
    draft = path.with_suffix(".draft")
    save_file(tensors, draft, {"progress": json.dumps(asdict(progress))})
    with draft.open("rb") as file:
        os.fsync(file)
    draft.replace(path)


def load_checkpoint(path: Path, network: nn.Module, optimisers: list[Optimizer]) -> Progress:
    with safe_open(path, "pt") as file:
        network.load_state_dict({name: file.get_tensor(f"network/{name}") for name in network.state_dict()})
        for number, optimiser in enumerate(optimisers):
            state: dict[int, dict[str, Any]] = {}
            for key in file.keys():  # noqa: SIM118 - the file is no mapping
                if key.startswith(f"{number}/"):
                    _, parameter, name = key.split("/")
                    state.setdefault(int(parameter), {})[name] = file.get_tensor(key).clone()
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        return Progress(**json.loads(file.metadata()["progress"]))
