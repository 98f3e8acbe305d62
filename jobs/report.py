"""Results and figures as text, for the terminal."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

# A comment must not be able to send escape codes to a terminal, or to break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e]")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """In Markdown."""
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def deliver(result: "pa.Table", output: Path | None) -> None:
    """To a file, or else to the terminal with a tab between cells."""
    from danvec.store.results import as_cell, write_result

    if output:
        write_result(result, output)
        return
    for cells in [result.column_names, *(row.values() for row in result.to_pylist())]:
        print("\t".join(printable(str(as_cell(cell))) for cell in cells))


def clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


def show(estimate: dict[str, float] | None, style: str = ".3f") -> str:
    if estimate is None:
        return "undefined"
    return f"{estimate['value']:{style}} ({estimate['low']:{style}} to {estimate['high']:{style}})"


def describe_drift(drift: dict[str, Any]) -> str:
    sentences = [f"{drift['unknown_characters']:.2%} of the new comments' characters are unknown to the model."]
    if recall := drift["moment_recall"]:
        at_training = drift["moment_recall_at_training"]["value"]
        sentences.append(
            f"Moment recall on {drift['videos']:,} new videos is {show(recall)}, and was {at_training:.3f} at training."
        )
    else:
        sentences.append("New videos have too few moments to score.")
    if drift["retrain"]:
        sentences.append("The model has drifted: train it again with `danvec run`.")
    return " ".join(sentences)
