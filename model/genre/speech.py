"""Recognise a video's dialogue with Whisper, and leave out what Whisper makes up over silence and music."""

import zlib
from pathlib import Path

import numpy as np
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from danvec.model.genre.pretrained import load_weights, loading
from danvec.model.genre.subtitles import spoken
from danvec.model.genre.video import SAMPLE_RATE, sound_windows

# The limits are those of Whisper's authors. They drop a window that fails the first two together, which lets
# "You" through over most music; here any one is enough.
_MOST_NO_SPEECH, _LEAST_LOG_PROBABILITY, _MOST_COMPRESSION = 0.6, -1.0, 2.4
_SILENT = 1e-3
_MOST_TOKENS = 224


class Listener:
    def __init__(self, name: str, device: str) -> None:
        with loading("genre.speech_model", name):
            self._processor = WhisperProcessor.from_pretrained(name)
            self._whisper = load_weights(WhisperForConditionalGeneration, name, device)

    def lines(self, video: Path) -> list[tuple[float, str]]:
        return [(seconds, text) for seconds, sound in sound_windows(video) if (text := self.hear(sound))]

    @torch.inference_mode()
    def hear(self, sound: np.ndarray) -> str:
        if np.abs(sound).max() < _SILENT:
            return ""
        whisper, tokens = self._whisper, self._whisper.generation_config
        features = self._processor(sound, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        encoded = whisper.get_encoder()(features.to(whisper.device))
        start = torch.tensor([[tokens.decoder_start_token_id]], device=whisper.device)
        first = whisper(encoder_outputs=encoded, decoder_input_ids=start).logits[0, 0].softmax(dim=0)
        if first[tokens.no_timestamps_token_id - 1] > _MOST_NO_SPEECH:  # <|nospeech|> comes just before it
            return ""
        result = whisper.generate(
            encoder_outputs=encoded,
            task="transcribe" if tokens.is_multilingual else None,
            num_beams=1,
            max_new_tokens=_MOST_TOKENS,
            return_dict_in_generate=True,
            output_scores=True,
        )
        confidence = torch.cat(result.scores).log_softmax(dim=1).max(dim=1).values.mean().item()
        text = self._processor.decode(result.sequences[0], skip_special_tokens=True)
        return spoken(text) if is_credible(text, confidence) else ""


def is_credible(text: str, log_probability: float) -> bool:
    """A text that compresses well is a phrase that the decoder got stuck on."""
    compression = len(text.encode()) / len(zlib.compress(text.encode()))
    return log_probability >= _LEAST_LOG_PROBABILITY and compression <= _MOST_COMPRESSION
