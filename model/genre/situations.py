"""Turn a frame into a situation: the verb that an image-text model prefers, and the nouns that a detector finds."""

from collections.abc import Sequence

import torch
from PIL.Image import Image
from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoModelForObjectDetection, AutoProcessor

from danvec.model.genre.pretrained import NO_CODE, load_weights, loading

_VERB_PROMPT = "a movie scene of {}."
# A frame that is more like one of these than like any verb shows no situation.
_CARD_PROMPTS = ["a title card with text.", "a logo.", "film credits on a black screen."]
_LEAST_CONFIDENCE, _MOST_NOUNS = 0.9, 5


class VerbScorer:
    """Any model with CLIP's interface."""

    def __init__(self, name: str, verbs: Sequence[str], device: str) -> None:
        self._verbs = verbs
        self.prompts = [*map(_VERB_PROMPT.format, verbs), *_CARD_PROMPTS]
        with loading("genre.verb_model", name):
            self._processor = AutoProcessor.from_pretrained(name, **NO_CODE)
            self._model = load_weights(AutoModel, name, device)
            if not hasattr(self._model, "get_text_features"):
                raise ValueError("it is not an image-text model")

    @torch.inference_mode()
    def prompt_vectors(self) -> torch.Tensor:
        # SigLIP reads a text from its last position, so it needs the padding that it was trained with.
        tokens = self._processor.tokenizer(self.prompts, padding="max_length", truncation=True, return_tensors="pt")
        batches = tokens.input_ids.to(self._model.device).split(16)
        vectors = torch.cat([self._model.get_text_features(input_ids=ids).pooler_output for ids in batches])
        return torch.nn.functional.normalize(vectors).cpu()

    @torch.inference_mode()
    def verb(self, frame: Image, prompt_vectors: torch.Tensor) -> str | None:
        pixels = self._processor(images=frame, return_tensors="pt").to(self._model.device)
        best = int((prompt_vectors @ self._model.get_image_features(**pixels).pooler_output[0].cpu()).argmax())
        return self._verbs[best] if best < len(self._verbs) else None


class Detector:
    def __init__(self, name: str, device: str) -> None:
        with loading("genre.detector", name):
            config, renamed = AutoConfig.from_pretrained(name, **NO_CODE), None
            if getattr(getattr(config, "backbone_config", None), "backbone", None) == "resnet50":
                # DETR's checkpoint asks for timm, and so for a torchvision built for this very torch.
                # transformers has the same ResNet under other names.
                config.backbone_config, renamed = AutoConfig.for_model("resnet", out_indices=[4]), _resnet_names()
            self._model = load_weights(AutoModelForObjectDetection, name, device, config=config, key_mapping=renamed)
            self._processor = AutoImageProcessor.from_pretrained(name, **NO_CODE)

    @torch.inference_mode()
    def nouns(self, frame: Image) -> list[str]:
        """The surest first, each once."""
        # Enlarging a frame to DETR's usual 800 rows would take six times as long.
        pixels = self._processor(images=frame, do_resize=False, return_tensors="pt").to(self._model.device)
        [found] = self._processor.post_process_object_detection(self._model(**pixels), threshold=_LEAST_CONFIDENCE)
        labels = found["labels"][found["scores"].argsort(descending=True)].tolist()
        return list(dict.fromkeys(self._model.config.id2label[label] for label in labels))[:_MOST_NOUNS]


def _resnet_names() -> dict[str, str]:
    names = {}
    for shortcut, (short, long) in enumerate([("conv", "convolution"), ("bn", "normalization")]):
        names[rf"model\.{short}1\."] = f"model.embedder.embedder.{long}."
        for stage in range(4):
            old, new = rf"layer{stage + 1}\.(\d+)\.", rf"encoder.stages.{stage}.layers.\1."
            names[rf"{old}downsample\.{shortcut}\."] = f"{new}shortcut.{long}."
            names |= {rf"{old}{short}{n + 1}\.": f"{new}layer.{n}.{long}." for n in range(3)}
    return names
