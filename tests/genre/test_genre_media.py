import shutil

import numpy as np
import pandas as pd
import pytest

from danvec import DanvecError
from danvec.conf import machine
from danvec.jobs.genre_spread import spread
from danvec.model.genre.situations import Detector, VerbScorer
from danvec.model.genre.speech import Listener, is_credible
from danvec.model.genre.verbs import VERBS
from danvec.model.genre.video import SAMPLE_RATE, UnreadableVideo, distinct_frames, require_complete, sound_windows

SUBTITLES = "1\n00:00:01,000 --> 00:00:02,000\nA ghost! It’s the curse of the zombie.\n"


def tone(seconds, rate=8000):
    return 0.3 * np.sin(2 * np.pi * 440 * np.arange(seconds * rate) / rate)


@pytest.fixture(scope="module")
def clips(root):
    folder = root.parent / "shared/data/genre/clips"
    if not folder.is_dir():
        pytest.skip("needs the real clips")
    return folder


def test_black_and_repeated_frames_are_skipped(write_video, tmp_path):
    video = write_video(tmp_path / "a.mkv", shots=[0, 1, 1, 2, 0, 3])
    assert [int(seconds) // 3 for seconds, _ in distinct_frames(video, step=10)] == [0, 1, 1]
    assert [seconds for seconds, _ in distinct_frames(video, step=100)] == [5]
    assert list(sound_windows(video)) == []


def test_sound_is_cut_at_a_pause_and_none_is_lost(write_video, tmp_path):
    sound = tone(40)
    sound[27 * 8000 : 28 * 8000] = 0
    recording = write_video(tmp_path / "a.wav", shots=(), sound=sound)
    (_, first), (start, second) = sound_windows(recording)
    assert 27 < start < 28
    assert len(first) + len(second) == 40 * SAMPLE_RATE
    assert list(distinct_frames(recording, step=10)) == []


def test_a_cut_download_is_refused(write_video, tmp_path):
    video = write_video(tmp_path / "a.mkv", shots=range(1, 9))
    require_complete(video)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    with pytest.raises(UnreadableVideo, match="of its 8 seconds"):
        require_complete(video)


def test_unsure_or_looping_speech_is_not_credible():
    assert is_credible("I am searching for someone.", -0.2)
    assert not is_credible("You", -1.5)
    assert not is_credible("Thank you. " * 20, -0.1)


def test_whisper_hears_speech_over_music_and_nothing_in_music_alone(clips):
    listener = Listener("openai/whisper-tiny", "cpu")
    (_, opening), _ = sound_windows(clips / "sintel_trailer.mp4")
    assert "searching for someone" in listener.hear(opening)
    assert listener.hear(opening[: 11 * SAMPLE_RATE]) == listener.hear(np.zeros(SAMPLE_RATE)) == ""
    assert listener.lines(clips / "big_buck_bunny_30s.webm") == []


def test_detr_finds_a_person_without_timm(clips):
    _, frame = min(distinct_frames(clips / "sintel_trailer.mp4", step=50), key=lambda found: abs(found[0] - 8))
    assert Detector("facebook/detr-resnet-50", "cpu").nouns(frame)[0] == "person"


def test_a_frame_takes_its_nearest_verb_and_a_title_card_none(verb_model, write_video, tmp_path):
    scorer = VerbScorer(verb_model, ["running", "eating"], "cpu")
    [(_, frame)] = distinct_frames(write_video(tmp_path / "a.mkv", shots=[1]), step=10)
    vectors = scorer.prompt_vectors()
    # Wherever the nearest vector is moved to, the answer follows it.
    answers = {scorer.verb(frame, vectors.roll(shift, dims=0)) for shift in range(len(vectors))}
    assert answers == {"running", "eating", None}


def test_a_model_of_the_wrong_kind_is_named(encoder):
    with pytest.raises(DanvecError, match=r"\(genre.verb_model\): it is not an image-text model"):
        VerbScorer(encoder, VERBS, "cpu")


def test_a_folder_goes_on_past_a_corrupt_file_and_is_cached(
    genre, ngram_model, media_models, write_video, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(machine, "cores", lambda: 1)  # keeps the work here: executors would import it all again
    (folder := tmp_path / "[预告] 1").mkdir()
    write_video(folder / "a.mkv", sound=tone(2))
    (folder / "a.en.srt").write_text(SUBTITLES, encoding="utf-16")
    (folder / "b.mp4").write_text("<html>Not found</html>")
    write_video(folder / "c.MKV", shots=[3], sound=tone(1))
    (folder / "c.srt").write_text("not subtitles")
    genre("predict", folder, "--model", ngram_model, "--output", tmp_path / "out.parquet", **media_models)
    printed, out = capsys.readouterr(), pd.read_parquet(tmp_path / "out.parquet")
    assert "3 films in = 2 out + 1 with an unreadable video" in printed.err
    assert "c.srt: it holds no SubRip" in printed.err
    assert "transcript:\n    0:01 A ghost! It’s the curse" in printed.out
    assert list(out.transcript) == ["A ghost! It’s the curse of the zombie.", None, None]
    assert [(text.split()[0] in VERBS, text.split()[1:]) for text in out.situations[0].split(". ")] == [
        (True, ["dog"])
    ] * 2
    assert list(out.problem.notna()) == list(out.horror.isna()) == [False, True, False]
    assert "horror" in out.predicted[0]

    moved = shutil.copy(folder / "c.MKV", tmp_path / "moved.mkv")
    genre("predict", moved, "--model", ngram_model, **media_models)
    assert "reading 0 of 1 videos" in capsys.readouterr().err
    genre("predict", moved, "--model", ngram_model, **media_models, frame_step=5)
    assert "reading 1 of 1 videos" in capsys.readouterr().err


def test_a_tables_videos_fill_only_its_empty_cells(genre, ngram_model, media_models, write_video, tmp_path):
    write_video(tmp_path / "a.mkv")
    (tmp_path / "a.srt").write_text(SUBTITLES)
    (tmp_path / "verbs.csv").write_text("verb\n" + "\n".join(verb + "z" for verb in VERBS))
    (tmp_path / "films.csv").write_text("plot,transcript,video\n,,a.mkv\n,my own,a.mkv\na kiss,,gone.mkv\n")
    settings = media_models | {"verbs": tmp_path / "verbs.csv"}
    genre("predict", tmp_path / "films.csv", "--model", ngram_model, "--output", tmp_path / "out.parquet", **settings)
    out = pd.read_parquet(tmp_path / "out.parquet")
    assert list(out.transcript.str[:7]) == ["A ghost", "my own", None]
    assert out.situations[0].endswith("ingz dog")
    assert "no such file" in out.problem[2]
    assert out.romance[2] > out.horror[2]


def test_executors_keep_the_order_and_pass_on_a_users_mistake(spark, monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 2)

    def make_worker(device):
        from pyspark import TaskContext

        def work(item):
            if item == "bad":
                raise DanvecError("Name the cause.")
            return [item, device, TaskContext.get() is not None]

        return work

    assert spread(make_worker, ["泪", 2, None]) == [[item, "cpu", True] for item in ("泪", 2, None)]
    with pytest.raises(DanvecError, match=r"^Name the cause\.$"):
        spread(make_worker, ["good", "bad"])
