"""A release's report, in Markdown. It holds figures only, and no user's text."""

import math
from collections.abc import Iterable, Sequence

from danvec.model.scoring import METRICS, show
from danvec.store.account import Account
from danvec.store.work import Receipt


def render_report(ingested: list[Account], receipts: dict[str, Receipt]) -> str:
    accounts = [("ingest", account) for account in ingested]
    accounts += [(stage, account) for stage, receipt in receipts.items() for account in receipt.accounts]
    splits, index = receipts["prepare"].facts["splits"], receipts["index"].facts
    history = [
        (point["step"], f"{point['loss']:.3f}", f"{point.get('moment_recall', math.nan):.3f}")
        for point in receipts["train"].facts["history"]
    ]
    sections = [
        "# danvec release",
        "## Test scores",
        _scores(receipts["evaluate"]),
        f"Index recall@10 against exact search is {index['recall_at_10']:.3f}, over {len(index['shards'])} shard(s).",
        "## Rows",
        table(["Stage", "Account"], accounts),
        table(
            ["Split", "Videos", "Comments"], [(name, size["videos"], size["comments"]) for name, size in splits.items()]
        ),
        "## Training",
        table(["Step", "Loss", "Validation moment recall@10"], history),
        "## Time",
        table(["Stage", "Seconds"], [(stage, f"{receipt.seconds:.0f}") for stage, receipt in receipts.items()]),
    ]
    return "\n\n".join(sections) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def _scores(evaluated: Receipt) -> str:
    metrics = evaluated.facts["metrics"]
    if metrics is None:
        return "The test split is too small to score."
    notes = f"Moment recall ranks a partner among {evaluated.facts['pool']:,} candidates."
    if not evaluated.settings["evaluate"]["decode"]:
        notes += " Fluency is 1 by construction, because the results are real comments."
    rows = [(title, show(metrics[name])) for name, title in METRICS.items()]
    return f"{table(['Metric', 'Value (95% interval)'], rows)}\n\n{notes}"
