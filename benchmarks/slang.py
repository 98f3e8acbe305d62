"""How often is a slang term's plain form among its ten results, for danvec and for both peers?

    python benchmarks/slang.py PAIRS.tsv --store DIR

PAIRS.tsv has `term`, `plain` and `shares_char`. Only terms that some comment holds are scored, and a result counts
when it contains the plain form. The peers search the attested texts, which is where danvec's results come from;
the transformer would need hours for the whole corpus.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from release import opened

import danvec
from danvec.jobs.report import table
from danvec.model.baselines import TfIdf, Transformer
from danvec.model.scoring import nearest_texts
from danvec.model.shard_table import ATTESTED_VIDEOS
from danvec.model.text import normalise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--store", type=Path, required=True)
    arguments = parser.parse_args()
    encoder, index = opened(arguments.store)
    corpus = index.texts()
    attested = corpus.filter(pc.field("videos") >= ATTESTED_VIDEOS)["text"].to_pylist()

    pairs = pd.read_csv(arguments.pairs, sep="\t", dtype={"term": str, "plain": str})
    pairs[["term", "plain"]] = pairs[["term", "plain"]].map(normalise)
    held = pairs[[pc.any(pc.match_substring(corpus["text"], term)).as_py() for term in pairs["term"]]]
    reachable = sum(any(plain in text for text in attested) for plain in held["plain"])
    print(f"The corpus holds {len(held)} of {len(pairs)} terms.")
    print(f"The plain form of {reachable} of them is in one of {len(attested):,} attested texts.\n")

    terms, explainer = held["term"].tolist(), danvec.load(arguments.store)
    results = {
        "danvec explain": [[normalise(found.text) for found in explainer.explain(term).neighbours] for term in terms],
        "danvec vectors alone": nearest_texts(terms, attested, encoder),
        "TF-IDF": nearest_texts(terms, attested, TfIdf(attested)),
        "MiniLM": nearest_texts(terms, attested, Transformer()),
    }
    reworded, rows = held["shares_char"].to_numpy() == 0, []
    for name, lists in results.items():
        found = np.array([plain in "\n".join(texts) for plain, texts in zip(held["plain"], lists, strict=True)])
        rows.append((name, *(f"{hits.sum()} ({hits.mean():.2f})" for hits in (found, found[reworded]))))
    print(table(["Method", f"All {len(held)} terms", f"The {reworded.sum()} with no shared character"], rows))


if __name__ == "__main__":
    main()
