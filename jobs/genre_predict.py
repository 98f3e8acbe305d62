"""`danvec genre predict`."""

import argparse
from collections.abc import Iterator
from itertools import compress, groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from danvec.conf.errors import DanvecError
from danvec.conf.genre import genre_name
from danvec.conf.settings import Settings
from danvec.jobs.context import say
from danvec.jobs.genre_films import FilmTable, Sieve
from danvec.jobs.genre_model import SavedModel
from danvec.jobs.genre_videos import Footage, videos_at
from danvec.jobs.report import clock, printable
from danvec.model.genre.films import Film, streams_of
from danvec.store.location import local_folder
from danvec.store.results import check_output, write_result


def main(arguments: argparse.Namespace, settings: Settings) -> None:
    model = SavedModel.open(local_folder(arguments.model))
    if arguments.output:
        check_output(arguments.output, *arguments.inputs)
    source = _source(arguments.inputs, model.settings_under(settings))
    sieve = Sieve(len(source.table))
    films, footage = source.films(sieve.rows, local_folder(arguments.cache))
    problems = {row: f"unreadable video: {found.problem}" for row, found in footage.items() if found.problem}
    sieve.drop("with an unreadable video", lambda row: not films[row] and row in problems)
    sieve.drop("without text", lambda row: not films[row])
    problems = {row: "no text" for row, film in enumerate(films) if not film} | problems
    say(f"genre: {sieve.account()}")
    if not sieve.rows:
        raise DanvecError(f"No film has any {' or '.join(source.settings.genre.read_streams)} to score.")
    if unlearnt := [stream for stream in streams_of(films) if stream not in model.description["trained_streams"]]:
        say(f"genre: no training film had {' or '.join(unlearnt)}: such text is a last resort, and scores roughly")

    labels = source.settings.genre.labels
    scores = np.full((len(films), len(labels)), np.nan)
    scores[sieve.rows] = model.scores([films[row] for row in sieve.rows])
    added = {label: pa.array(scores[:, n], from_pandas=True) for n, label in enumerate(labels)}
    added["predicted"] = pa.array(
        [
            list(compress(labels, row >= model.thresholds)) if film else None
            for film, row in zip(films, scores, strict=True)
        ],
        pa.list_(pa.string()),
    )
    added["problem"] = pa.array(map(problems.get, range(len(films))), pa.string())
    results = _with_columns(source.table, _found_texts(films, footage) | added)
    if arguments.output:
        write_result(results, arguments.output)
    for row in footage if arguments.output else range(len(films)):
        print(*_described(row, results, footage.get(row, Footage()), labels), sep="\n")
    if arguments.output:
        print(f"Scores: {arguments.output}")


def _source(inputs: list[Path], settings: Settings) -> FilmTable:
    found = {path: videos_at(path) for path in inputs}
    others = [path for path, videos in found.items() if not videos]
    if len(inputs) == 1 and others and (others[0].is_file() or any(others[0].rglob("*.parquet"))):
        return FilmTable.read(others[0], settings)
    if len(others) == len(found):
        raise DanvecError(f"Found no video at {others[0]}. Give one table, or videos and their folders.")
    for path in others:  # `trailers/*` names the subtitles too
        say(f"genre: passing over {path}, which is not a video")
    names = [str(video) for path in inputs for video in found[path]]
    try:
        return FilmTable(pa.table({"video": names}), Path("videos"), settings)
    except UnicodeEncodeError as error:
        raise DanvecError(f"The name {error.object!r} is not in UTF-8: rename the file.") from None


def _found_texts(films: list[Film], footage: dict[int, Footage]) -> dict[str, pa.Array]:
    """With these columns, the output can be labelled and trained on without reading the videos again."""
    streams = sorted({stream for found in footage.values() for stream in found.lines}, reverse=True)
    return {stream: pa.array([film.get(stream) for film in films], pa.string()) for stream in streams}


def _with_columns(table: pa.Table, added: dict[str, pa.Array]) -> pa.Table:
    """A genre's scores take the place of its 0/1 column."""
    return pa.table({name: table[name] for name in table.column_names if genre_name(name) not in added} | added)


def _described(row: int, results: pa.Table, footage: Footage, labels: tuple[str, ...]) -> Iterator[str]:
    [result] = results.slice(row, 1).to_pylist()
    yield printable(str(result.get("title") or result.get("video") or f"Film {row + 1}"))
    for stream, lines in sorted(footage.lines.items(), reverse=True):
        yield f"  {stream}:{'' if lines else ' none found'}"
        for text, repeats in groupby(lines, key=lambda line: line[1]):
            yield f"    {clock(next(repeats)[0])} {printable(text)}"
    if result["problem"]:
        yield f"  problem: {result['problem']}"
    if result["predicted"] is not None:
        ranked = sorted(labels, key=result.__getitem__, reverse=True)
        yield "  scores: " + ", ".join(f"{label} {result[label]:.2f}" for label in ranked)
        yield "  predicted: " + (", ".join(result["predicted"]) or "none of these")
