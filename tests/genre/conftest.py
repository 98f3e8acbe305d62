"""Made-up films and videos, and tiny models of the real architectures with random weights."""

import random
import string

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import transformers as hf

from danvec.cli import main

CUES = {
    "action": ["chase", "explosion", "gunfight"],
    "comedy": ["joke", "prank", "clown"],
    "horror": ["ghost", "curse", "zombie"],
    "romance": ["kiss", "wedding", "sweetheart"],
    "science_fiction": ["robot", "galaxy", "alien"],
    "drama": ["grief", "divorce", "illness"],
}
FILLER = ["town", "morning", "friend", "letter", "river", "teacher", "winter", "station"]
LAYERS = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def films():
    """Each stream names its film's genres through cue words, and each is missing for some films."""
    draw, rows = random.Random(0), []
    for number in range(300):
        genres = draw.sample(sorted(CUES), draw.choice([1, 2]))
        row = {"title": f"Film {number}", "genres": genres, "split": ["train", "train", "valid", "test"][number % 4]}
        for stream in "plot", "transcript", "situations":
            text = [*draw.choices(FILLER, k=5), *(cue for genre in genres for cue in draw.sample(CUES[genre], 2))]
            row[stream] = " ".join(draw.sample(text, len(text)))
        rows.append(row | dict.fromkeys(draw.sample(["plot", "transcript", "situations"], draw.choice([0, 1]))))
    return rows


@pytest.fixture(scope="session")
def film_table(tmp_path_factory, films):
    path = tmp_path_factory.mktemp("films") / "films.parquet"
    pq.write_table(pa.Table.from_pylist(films), path)
    return path


@pytest.fixture(scope="session")
def genre():
    def run(*arguments, **settings):
        main(["genre", *map(str, arguments), *(f"--set=genre.{key}={value}" for key, value in settings.items())])

    return run


@pytest.fixture(scope="session")
def ngram_model(tmp_path_factory, genre, film_table):
    folder = tmp_path_factory.mktemp("model")
    genre("train", film_table, "--model", folder, method="ngrams")
    return folder


@pytest.fixture(scope="session")
def save_parts(tmp_path_factory):
    def save(*parts):
        folder = tmp_path_factory.mktemp("pretrained")
        for part in parts:
            part.save_pretrained(folder)
        return str(folder)

    torch.manual_seed(0)
    return save


@pytest.fixture(scope="session")
def encoder(save_parts):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FILLER, *(cue for cues in CUES.values() for cue in cues)]
    tokenizer = hf.BertTokenizer({word: number for number, word in enumerate(words)})
    return save_parts(tokenizer, hf.BertModel(hf.BertConfig(vocab_size=len(words), **LAYERS | {"hidden_size": 32})))


@pytest.fixture(scope="session")
def speech_model(save_parts):
    marks = ["endoftext", "startoftranscript", "en", "transcribe", "nospeech", "notimestamps"]
    ids = {mark: 26 + number for number, mark in enumerate(marks)}
    vocabulary = {token: n for n, token in enumerate([*string.ascii_lowercase, *(f"<|{mark}|>" for mark in marks)])}
    ends = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], ids["endoftext"])
    ends["decoder_start_token_id"] = ids["startoftranscript"]
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    halves = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()}
    whisper = hf.WhisperForConditionalGeneration(hf.WhisperConfig(vocab_size=32, d_model=8, **halves, **ends))
    whisper.generation_config = hf.GenerationConfig(
        **ends,
        is_multilingual=True,
        lang_to_id={"<|en|>": ids["en"]},
        task_to_id={"transcribe": ids["transcribe"]},
        no_timestamps_token_id=ids["notimestamps"],
        sequence_bias=[[[ids["endoftext"]], 1.0]],
    )
    return save_parts(whisper, hf.WhisperProcessor(hf.WhisperFeatureExtractor(), hf.WhisperTokenizer(vocabulary, [])))


@pytest.fixture(scope="session")
def verb_model(save_parts):
    letters = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase + ".")]
    vocabulary = {token: number for number, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    text = LAYERS | {"vocab_size": 55, "bos_token_id": 53, "eos_token_id": 54}
    config = hf.CLIPConfig(text_config=text, vision_config=LAYERS | {"patch_size": 56}, projection_dim=16)
    processor = hf.CLIPProcessor(hf.CLIPImageProcessorPil(), hf.CLIPTokenizer(vocabulary, [], model_max_length=77))
    torch.manual_seed(0)
    return save_parts(hf.CLIPModel(config), processor)


@pytest.fixture(scope="session")
def detector(save_parts):
    """It sees a dog everywhere."""
    backbone = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[4])
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    detr = hf.DetrForObjectDetection(hf.DetrConfig(backbone_config=backbone, id2label={0: "cat", 1: "dog"}, **sizes))
    detr.class_labels_classifier.bias.data[1] = 20
    return save_parts(detr, hf.DetrImageProcessorPil())


@pytest.fixture(scope="session")
def media_models(speech_model, verb_model, detector):
    return {"speech_model": speech_model, "verb_model": verb_model, "detector": detector}


@pytest.fixture(scope="session")
def write_video():
    def write(path, shots=(1, 2), sound=None):
        """Each shot is a second of one still picture: black for 0, else a pattern that its number decides."""
        with av.open(str(path), "w") as container:
            video = container.add_stream("mpeg4", rate=20, width=64, height=48) if shots else None
            audio = container.add_stream("pcm_s16le", rate=8000, layout="mono") if sound is not None else None
            for shot in shots:
                blocks = np.random.default_rng(shot).integers(0, 256 if shot else 1, (6, 8, 3), np.uint8)
                for _ in range(20):
                    container.mux(video.encode(av.VideoFrame.from_ndarray(blocks.repeat(8, 0).repeat(8, 1), "rgb24")))
            if video:
                container.mux(video.encode())
            if audio:
                frame = av.AudioFrame.from_ndarray((sound[None] * 32767).astype(np.int16), "s16", "mono")
                frame.sample_rate = 8000
                container.mux([*audio.encode(frame), *audio.encode()])
        return path

    return write
