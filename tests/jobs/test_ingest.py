import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from danvec import DanvecError, formats
from danvec.formats.schema import RefusedFile
from danvec.jobs import ingest
from danvec.jobs.comments import by_video, captured_comments
from danvec.jobs.frames import collected
from danvec.jobs.inputs import find_files, require_files
from danvec.model.corpus.dedup import without_recaptures
from danvec.store.input_file import InputFile
from danvec.store.local import LocalLocation
from danvec.udfs.read import ingest_files


def write(path, texts, video="v"):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"video_id": [video] * len(texts), "offset_s": [1.0] * len(texts), "text": texts}), path)
    return path


def stored(run):
    return sorted(collected(by_video(run, captured_comments(run), 1).map(without_recaptures))["text"])


def test_a_file_is_loaded_once_under_any_name(tmp_path, make_run):
    path = write(tmp_path / "in/a.parquet", ["好", "好", " "])
    files, records = ingest.main(make_run(path)).accounts
    assert (files.rows_out, records.rows_out, records.dropped) == (1, 2, {"blank": 1})
    run = make_run(path.rename(tmp_path / "[moved] b.parquet"))
    assert ingest.main(run).accounts[0].dropped["already_loaded"] == 1
    assert len(run.store.comments.batches) == 1
    assert stored(run) == ["好", "好"]


def test_overlapping_downloads_merge_but_the_parts_of_one_table_add_up(tmp_path, make_run):
    write(tmp_path / "in/monday.parquet", ["a", "a"])
    write(tmp_path / "in/tuesday.parquet", ["a", "a", "b"])
    write(tmp_path / "in/table/part-00000-f00.parquet", ["c", "c"])
    write(tmp_path / "in/table/part-00001-f00.parquet", ["c"])
    run = make_run(tmp_path / "in")
    ingest.main(run)
    assert stored(run) == list("aabccc")


def test_a_table_exported_again_under_the_same_names_is_not_doubled(tmp_path, make_run):
    for parts in (["aab"], ["aab", "b"], ["aa", "bc", "bc"]):
        for number, texts in enumerate(parts):
            write(tmp_path / f"in/part-{number}.parquet", [*texts, " " * (number + 1)])
        ingest.main(run := make_run(tmp_path / "in"))
        assert stored(run) == sorted("".join(parts))


def test_too_many_refused_files_store_nothing(tmp_path, make_run, capsys):
    write(tmp_path / "in/good.parquet", ["好"])
    for name in ("a.xml", "b.xml"):
        (tmp_path / "in" / name).write_text("<html><body>412</body></html>")
    run = make_run(tmp_path / "in")
    with pytest.raises(DanvecError, match="2 of 3 files were refused"):
        ingest.main(run)
    assert run.store.comments.batches == []
    assert capsys.readouterr().err.count("ingest: refused") == 2
    files, _ = ingest.main(make_run(tmp_path / "in", settings=["ingest.max_refused_share=0.7"])).accounts
    assert (files.rows_out, files.dropped["refused"]) == (1, 2)


def test_a_file_refused_halfway_leaves_no_rows(tmp_path, make_run, monkeypatch):
    good, bad, read = write(tmp_path / "good.parquet", ["好"]), write(tmp_path / "bad.parquet", ["坏"]), formats.scan

    def read_then_fail(path, settings, origin):
        yield from read(path, settings)
        if path == bad:
            raise RefusedFile("cut short")

    monkeypatch.setattr(formats, "scan", read_then_fail)
    files = [InputFile(LocalLocation(path), 1) for path in (bad, good)]
    part = ingest_files(
        dict(zip(files, (1, 2), strict=True)), LocalLocation(tmp_path / "out"), 0, make_run().settings.read
    )
    assert (pq.read_table(tmp_path / "out")["text"].to_pylist(), part.refused) == (["好"], {files[0]: "cut short"})


def test_files_folders_and_globs_but_no_litter_and_not_the_store(tmp_path, make_run):
    wanted = [write(tmp_path / name, ["好"]) for name in ("a/1.parquet", "a/deep/2.parquet", "b.parquet")]
    for litter in ("a/_SUCCESS", "a/.1.parquet.crc", "work/x.parquet", "store/releases/x.parquet"):
        write(tmp_path / litter, ["x"])
    (tmp_path / "a/loop").symlink_to(tmp_path / "a")
    for inputs in ([tmp_path], [tmp_path / "a", tmp_path / "*.parquet", wanted[0]]):
        assert [file.name for file in find_files(make_run(*inputs))] == wanted
    with pytest.raises(DanvecError, match=r"No files found at .*\*\.xml"):
        require_files(make_run(tmp_path / "*.xml"))
