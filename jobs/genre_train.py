"""`danvec genre train`."""

import argparse
import time

from danvec.conf import machine
from danvec.conf.errors import DanvecError
from danvec.conf.settings import Settings
from danvec.jobs.context import say
from danvec.jobs.genre_films import FilmTable, Sieve, labelled_films
from danvec.jobs.genre_model import save_model
from danvec.jobs.genre_report import measures_table
from danvec.jobs.genre_spread import local_device
from danvec.model.genre.classifier import Classifier
from danvec.model.genre.films import Labelled, completed_splits
from danvec.store.local import LocalLocation
from danvec.store.location import local_folder

_FEWEST_FILMS = 10


def main(arguments: argparse.Namespace, settings: Settings) -> None:
    started, folder = time.monotonic(), local_folder(arguments.model)
    source = FilmTable.read(arguments.table, settings)
    sieve, given = Sieve(len(source.table)), source.splits()
    sieve.drop("kept for testing", lambda row: given[row] == "test")
    films, genres = labelled_films(source, sieve, local_folder(arguments.cache))
    made = completed_splits([films[row] for row in sieve.rows], [given[row] for row in sieve.rows], not any(given))
    splits = dict(zip(sieve.rows, made, strict=True))
    sieve.drop("kept for testing", lambda row: splits[row] == "test")

    def part(split: str) -> Labelled:
        rows = [row for row in sieve.rows if splits[row] == split]
        return Labelled([films[row] for row in rows], [genres[row] for row in rows])

    train, valid = part("train"), part("valid")
    say(f"genre: {sieve.account()}")
    if len(train) < _FEWEST_FILMS:
        raise DanvecError(f"{source.path} leaves {len(train)} films to train on, and {_FEWEST_FILMS} are needed.")
    say(f"genre: training on {len(train):,} films, and validating on {len(valid):,}")
    machine.reuse_freed_memory()
    with LocalLocation(folder).locked():
        classifier, validation = Classifier.fit(train, valid, settings.genre, local_device())
        save_model(classifier, folder)
    say(f"genre: finished in {time.monotonic() - started:.0f} s")
    print(f"On the validation films, which chose the thresholds:\n\n{measures_table(validation)}\n\nModel: {folder}")
