"""Train each genre method by the real command, and score it on the table's test split.

python benchmarks/genre.py PLOTS.parquet --models DIR [--methods blend ngrams ecnet tfanet msd] [--set KEY=VALUE]...
"""

import argparse
import sys
from pathlib import Path

import pandas as pd
from timing import Watched, python

from danvec.jobs.report import table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plots", type=Path)
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--methods", nargs="+", default=["blend", "ngrams", "ecnet", "tfanet", "msd"])
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    rows = []
    for method in arguments.methods:
        folder = arguments.models / method
        # TFAnet is for situations, and has to be told to read plots.
        settings = [f"genre.method={method}", *["genre.streams=plot"] * (method == "tfanet"), *arguments.set]
        trained = _danvec("train", arguments.plots, "--model", folder, *(f"--set={setting}" for setting in settings))
        _danvec("evaluate", arguments.plots, "--model", folder, "--output", folder / "measures.parquet")
        micro, macro = pd.read_parquet(folder / "measures.parquet").query("films == 'all'").tail(2).itertuples()
        figures = micro.precision, micro.recall, micro.f1, micro.au_prc, macro.au_prc
        rows.append(
            (method, *(f"{figure:.3f}" for figure in figures), f"{trained.seconds:.0f}", f"{trained.peak().total:.1f}")
        )
    print(
        table(
            [
                "Method",
                "Micro P",
                "Micro R",
                "Micro F1",
                "Micro AU(PRC)",
                "Macro AU(PRC)",
                "Training (s)",
                "Memory (GB)",
            ],
            rows,
        )
    )


def _danvec(*arguments: str | Path) -> Watched:
    return python("-m", "danvec", "genre", *arguments, on_line=sys.stderr.write)


if __name__ == "__main__":
    main()
