"""Change one setting at a time, and score each change on the validation split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from danvec.conf.loading import with_overrides
from danvec.conf.settings import Settings
from danvec.jobs import trials
from danvec.jobs.context import Run, say
from danvec.jobs.report import show, table
from danvec.model.scoring import METRICS, interval, rank_as_posted, recall_draws


def sweep(run: Run, variations: Sequence[str]) -> str:
    """Each variation reads `section.key=value,value,...`. Returns a Markdown table."""
    changes = {"unchanged": run.settings}
    for variation in variations:
        key, equals, values = variation.partition("=")
        for value in values.split(","):
            changes[f"{key}={value}"] = with_overrides(run.settings, [key + equals + value])
    run.store.input_id()
    with run.work.claimed():
        moments = trials.held_out(trials.prepared(run, run.settings), "validation")
        scores = {name: _score(run, name, settings, moments) for name, settings in changes.items()}

    _, unchanged = scores["unchanged"]
    rows = []
    for name, (seconds, draws) in scores.items():
        row = [name, f"{seconds:.0f}"]
        for metric, drawn in draws.items():
            # Every trial's bootstrap draws the same videos, so the interval is that of the paired difference.
            change = show(interval(drawn - unchanged[metric]), "+.3f")
            row += [f"{drawn[0]:.3f}", "" if name == "unchanged" else change]
        rows.append(row)
    titles = [title for metric in unchanged for title in (METRICS[metric], "Change (95% interval)")]
    return table(["Setting", "Training, s", *titles], rows)


def _score(run: Run, name: str, settings: Settings, moments: pd.DataFrame) -> tuple[float, dict[str, np.ndarray]]:
    say(f"sweep: {name}")
    trial = trials.trained(run, settings)
    return trials.training_seconds(trial), recall_draws(rank_as_posted(moments, trials.encoder_of(trial)))
