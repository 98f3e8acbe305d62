"""Load Hugging Face models, by name or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers

from danvec.conf.errors import DanvecError

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

# Neither code nor a pickle is taken from a model's repository.
NO_CODE: dict[str, Any] = {"trust_remote_code": False}


@contextmanager
def loading(setting: str, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise DanvecError(f"Cannot load {name} ({setting}): {cause}") from None


def load_weights(kind: Any, name: str | Path, device: str, **options: Any) -> Any:
    model, report = kind.from_pretrained(
        name, use_safetensors=True, dtype="float32", output_loading_info=True, **NO_CODE, **options
    )
    # transformers would fill the gaps with random numbers. Nothing here uses a text encoder's pooler.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it is another kind of model, with no weights for {missing[0]}")
    return model.to(device).eval()
