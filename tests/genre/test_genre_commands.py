import csv
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from danvec.conf.genre import GenreSettings
from danvec.model.genre.classifier import Classifier

LABELS = list(GenreSettings().labels)


def test_predictions_keep_the_rows_their_order_and_their_columns(genre, ngram_model, tmp_path, capsys):
    (tmp_path / "new.csv").write_text(
        "Title;Plot;Transcript;Horror\n=1+1;A ghost, a curse;;0\nb;;;\nc;;robot galaxy;1\n"
    )
    genre("predict", tmp_path / "new.csv", "--model", ngram_model, "--output", tmp_path / "out.parquet")
    assert "3 films in = 2 out + 1 without text" in capsys.readouterr().err
    out = pd.read_parquet(tmp_path / "out.parquet")
    assert list(out.columns) == ["title", "plot", "transcript", *LABELS, "predicted", "problem"]
    assert (list(out.title), list(out.problem)) == (["=1+1", "b", "c"], [None, "no text", None])
    assert [list(out.predicted[row]) for row in (0, 2)] == [["horror"], ["science_fiction"]]
    assert out.loc[1, LABELS].isna().all()
    genre("predict", tmp_path / "new.csv", "--model", ngram_model)
    assert "c\n  scores: science_fiction " in capsys.readouterr().out


def test_evaluation_covers_each_stream_and_their_fusion(genre, ngram_model, film_table, tmp_path, capsys):
    page, measures = tmp_path / "curves.html", tmp_path / "measures.csv"
    genre("evaluate", film_table, "--model", ngram_model, "--report", page, "--output", measures)
    assert "300 films in = 75 out + 225 outside the test split" in capsys.readouterr().err
    rows = pd.read_csv(measures).query("films == 'all'")
    assert list(rows.stream.unique()) == ["plot", "transcript", "situations", "fused"]
    assert list(rows.genre) == [*LABELS, "micro", "macro"] * 4
    assert rows[["precision", "recall", "f1", "au_prc"]].min(axis=None) > 0.8
    assert page.read_text().count('"mode":"lines"') == 5 * 6


def test_a_spreadsheet_of_flags_gives_the_same_model_as_a_list(genre, ngram_model, films, film_table, tmp_path):
    with (tmp_path / "films.csv").open("w", encoding="utf-16", newline="") as file:
        sheet = csv.writer(file, delimiter="\t")
        sheet.writerow(["Plot", "Transcript", "Situations", "Split", "Action", "Comedy", "Horror", "Romance", "Sci-Fi"])
        for row in films:
            flags = [str(label in row["genres"]).upper() for label in LABELS]
            sheet.writerow([row["plot"], row["transcript"], row["situations"], row["split"], *flags])
    genre("train", tmp_path / "films.csv", "--model", tmp_path / "model", method="ngrams")
    for model, name in (ngram_model, "list.csv"), (tmp_path / "model", "flags.csv"):
        genre("predict", film_table, "--model", model, "--output", tmp_path / name)
    assert (tmp_path / "list.csv").read_bytes() == (tmp_path / "flags.csv").read_bytes()


def test_test_films_have_no_effect_on_the_model(genre, ngram_model, films, tmp_path):
    altered = [row | {"plot": "kiss", "genres": ["Horror"]} if row["split"] == "test" else row for row in films]
    pd.DataFrame(altered).to_parquet(tmp_path / "films.parquet")
    genre("train", tmp_path / "films.parquet", "--model", tmp_path, method="ngrams")
    for name in "ngrams.npy", "blend.json":
        assert next(tmp_path.rglob(name)).read_bytes() == next(ngram_model.rglob(name)).read_bytes()


def test_without_a_split_column_only_held_out_films_are_evaluated(genre, films, tmp_path, capsys):
    rows = [*films, {"plot": "unlabelled"}, {"genres": ["Drama"]}]
    pd.DataFrame(rows).drop(columns="split").to_parquet(table := tmp_path / "films.parquet")
    genre("train", table, "--model", tmp_path, method="ngrams", labels="Drama,Horror")
    assert "302 films in = 270 out + 30 kept for testing + 1 without labels + 1 without text" in capsys.readouterr().err
    genre("evaluate", table, "--model", tmp_path)
    printed = capsys.readouterr()
    assert "30 out + 270 seen in training" in printed.err
    assert "| drama |" in printed.out


def test_films_of_other_genres_can_be_left_out(genre, films, film_table, tmp_path, capsys):
    genre("train", film_table, "--model", tmp_path, method="ngrams", other_films="drop")
    dramas = sum(row["genres"] == ["drama"] and row["split"] != "test" for row in films)
    assert f"+ {dramas} of other genres" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,story\na,b", "no column plot or transcript or situations or video among: name, story"),
        ("plot,action\na,1", "no column genres, and no 0/1 column for comedy"),
        ("plot,genres,horror\na,Horror,1\nb,Horror,maybe", "film 2, column horror: 'maybe' is not 1 or 0"),
        ("plot,genres,split\na,Horror,holdout", "'holdout' is not train, valid or test"),
        ("plot,genres\na,Horror", "leaves 0 films to train on"),
        ("plot,genres\n", "leaves 0 films to train on"),
    ],
)
def test_a_bad_table_is_named_and_leaves_no_folder(genre, tmp_path, content, message):
    (tmp_path / "films.csv").write_text(content)
    with pytest.raises(SystemExit, match=message):
        genre("train", tmp_path / "films.csv", "--model", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_model_survives_a_failed_retraining_and_is_replaced_by_a_good_one(
    genre, ngram_model, film_table, tmp_path, monkeypatch
):
    model = shutil.copytree(ngram_model, tmp_path / "model")
    with pytest.raises(SystemExit, match=r"Cannot load .*\(genre.encoder\)"):
        genre("train", film_table, "--model", model, encoder=tmp_path)
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="Is a directory"):
        patch.setattr(Classifier, "save", lambda _, folder: folder.write_text(""))
        genre("train", film_table, "--model", model, method="ngrams")
    genre("predict", film_table, "--model", model)
    genre("train", film_table, "--model", model, method="tfanet", epochs=1)
    assert sorted(file.name for file in model.glob("*/*")) == ["network.json", "network.safetensors"]


def test_a_missing_or_damaged_model_is_named(genre, ngram_model, film_table, tmp_path):
    with pytest.raises(SystemExit, match="holds no genre model"):
        genre("predict", film_table, "--model", tmp_path)
    next(shutil.copytree(ngram_model, tmp_path / "model").rglob("ngrams.npy")).write_bytes(b"cut")
    with pytest.raises(SystemExit, match=r"ngrams\.npy is missing or damaged"):
        genre("predict", film_table, "--model", tmp_path / "model")


def test_labels_that_the_model_lacks_are_refused(genre, ngram_model, film_table):
    with pytest.raises(SystemExit, match=r"was trained with genre\.labels"):
        genre("predict", film_table, "--model", ngram_model, labels="Drama")


def test_a_fresh_process_spreads_many_films_over_spark(ngram_model, tmp_path):
    pd.DataFrame({"plot": ["a ghost, a curse"] * 1001}).to_parquet(films := tmp_path / "films.parquet")
    subprocess.check_call(["danvec", "genre", "predict", films, "--model", ngram_model, "--output", tmp_path / "o.csv"])
    assert pd.read_csv(tmp_path / "o.csv")["predicted"].tolist() == ["horror"] * 1001


def test_the_output_never_replaces_the_input(genre, ngram_model, film_table):
    with pytest.raises(SystemExit, match="would overwrite the input"):
        genre("predict", film_table, "--model", ngram_model, "--output", film_table)


def test_without_the_extra_danvec_starts_and_the_job_says_what_to_install(root):
    script = f"""
import runpy, sys
sys.modules.update(av=None, transformers=None, PIL=None, torch=None)
import danvec.cli
sys.argv[1:] = ["train", "films.csv"]
runpy.run_path({str(root / "jobs/genre.py")!r}, run_name="__main__")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "pip install '.[genre]'" in result.stderr
