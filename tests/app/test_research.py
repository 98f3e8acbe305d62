"""`compare`, `sweep` and `votes`, on the synthetic sample."""

import shutil

import openpyxl
import pytest

from danvec.cli import main


@pytest.fixture(scope="module")
def options(store, tmp_path_factory):
    work = tmp_path_factory.mktemp("trials")
    yield ["--store", str(store), "--work", str(work), "--set", "train.ranks=1"]
    shutil.rmtree(work)


def rows(printed):
    _, _, *lines = (line.strip("| ").split(" | ") for line in printed.splitlines() if line.startswith("|"))
    return {name: cells for name, *cells in lines}


def value(cell):
    return float(cell.split()[0])


def test_every_model_is_compared_and_can_be_rated(options, tmp_path, capsys):
    main(["compare", *options, "--output", str(tmp_path), "--set", "train.minutes=0.05"])
    scores = rows(capsys.readouterr().out)
    assert list(scores) == ["danvec", "Paper", "Autoencoder", "Encoder-decoder", "Bag of words", "TF-IDF"]
    # Only a model that learns from timing can pair comments that share no character.
    assert value(scores["danvec"][-1]) > value(scores["TF-IDF"][-1]) + 0.1
    assert value(scores["TF-IDF"][2]) == 1

    workbook = openpyxl.load_workbook(tmp_path / "sheet.xlsx")
    for *_, answer in workbook.active.iter_rows(min_row=2):
        answer.value = 1
    workbook.save(tmp_path / "rated.xlsx")
    main(["votes", str(tmp_path), str(tmp_path / "rated.xlsx")])
    assert {name: cells[1] for name, cells in rows(capsys.readouterr().out).items()} == dict.fromkeys(scores, "1.000")
    with pytest.raises(SystemExit, match="not empty"):
        main(["compare", *options, "--output", str(tmp_path)])


def test_a_sweep_shows_what_each_value_changes(options, capsys):
    main(["sweep", "train.steps=1,100", *options, "--set", "train.steps=100"])
    scores = rows(capsys.readouterr().out)
    assert value(scores["train.steps=100"][2]) == 0
    assert value(scores["train.steps=1"][2]) < -0.05


def test_a_sweep_checks_every_value_before_it_trains(options, capsys):
    with pytest.raises(SystemExit, match=r"prepare\.window_s = 'wide'"):
        main(["sweep", "prepare.window_s=3,wide", *options])
    assert "started" not in capsys.readouterr().err
