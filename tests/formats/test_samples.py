"""Real downloads, against the answers that come with them."""

import json


def test_every_sample_gives_its_records(reader, shared_data):
    folder = shared_data / "danmaku" / "formats"
    for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        rows = reader.rows(folder / name)
        reasons = [row["dropped"] for row in rows]
        assert (len(rows), reasons.count("blank")) == (expected["n_comments"], expected["n_blank_text"]), name
        assert not {"malformed", "undecodable", "no_video_id"} & set(reasons), name
        assert len({row["video_id"] for row in rows}) == 1, name
        for row, first in zip(rows, expected["first3"], strict=False):
            text = json.loads(first["text"])[4] if row["mode"] == 7 else first["text"]
            assert (round(row["offset_s"], 6), row["text"]) == (first["offset_s"], text), name


def test_damaged_files_keep_their_good_records(reader, shared_data):
    folder = shared_data / "damaged"
    for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        if expected is None:
            assert "request blocked" in reader.refusal(folder / name)
        else:
            assert [list(found) for found in reader.comments(folder / name) if isinstance(found, tuple)] == expected
