"""Write a corpus several times the size of a real one, varied so that dedup does not collapse it.

    python benchmarks/enlarge.py PARQUET_FOLDER NEW_FOLDER [--times 10]

Each copy has videos of its own, and swaps the Chinese characters for others of like frequency. So it has the real
corpus's floods, lengths and windows, with other texts. The copy's other scripts stay, as shared slang does.
In the last copy, the first 2 million comments are all on one video.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from danvec.model.vocabulary import character_counts

_BAND = 64
_HUGE_VIDEO = 2_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--times", type=int, default=10)
    arguments = parser.parse_args()
    real = pl.read_parquet(arguments.corpus / "*.parquet")
    counts = character_counts(real["text"].str.join().item())
    han = [character for character, _ in counts.most_common() if "\u4e00" <= character <= "\u9fff"]
    arguments.folder.mkdir(parents=True)
    for copy in range(arguments.times):
        order = np.argsort(np.arange(len(han)) // _BAND + np.random.default_rng(copy).random(len(han)))
        video = pl.col("video_id") + f"-{copy}"
        if copy == arguments.times - 1:
            video = pl.when(pl.int_range(pl.len()) < _HUGE_VIDEO).then(pl.lit("huge")).otherwise(video)
        text = pl.col("text").str.replace_many(han, [han[place] for place in order])
        # A copy with the same timing would be taken for a re-upload.
        varied = real.with_columns(video_id=video, text=text, offset_s=pl.col("offset_s") * (1 + copy / 50))
        varied.write_parquet(arguments.folder / f"copy-{copy}.parquet")


if __name__ == "__main__":
    main()
