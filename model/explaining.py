from typing import Any


def explain(query, k, encoder, index):
    hits = index.search(encoder.encode([query]), k + 1).to_pylist()
    return [h for h in hits if h["text"] != query][:k], True
