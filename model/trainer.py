"""The training loop that every rank runs."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from danvec.conf.errors import DanvecError
from danvec.conf.settings import ModelSettings, TrainSettings
from danvec.model import metrics
from danvec.model.checkpoints import Progress, load_checkpoint, save_checkpoint
from danvec.model.encoder import GruEncoder
from danvec.model.losses import Objective
from danvec.model.network import Network
from danvec.model.optimisers import anneal, make_optimisers
from danvec.model.ranks import Ranks
from danvec.model.vocabulary import Vocabulary
from danvec.model.windows import WindowFiles, Windows

_MIN_STEPS = 200
_VALIDATIONS = 10
_VALIDATION_PAIRS = 5000  # enough for a curve; the time comes out of training


@dataclass(frozen=True)
class Corpus:
    """What `prepare` made for the trainer."""

    windows: WindowFiles
    comments: int
    vocabulary: Vocabulary
    fold_repeats: bool
    validation_queries: list[str]
    validation_partners: list[str]


class Trainer:
    def __init__(self, corpus: Corpus, model: ModelSettings, settings: TrainSettings, ranks: Ranks) -> None:
        self._corpus, self._settings, self._ranks = corpus, settings, ranks
        self._batch_size = min(settings.batch_size, max(256, corpus.comments // 64))
        step_comments = self._batch_size * ranks.count
        self.epoch_steps = corpus.comments / step_comments
        self._steps = settings.steps or max(_MIN_STEPS, math.ceil(settings.epochs * self.epoch_steps))

        torch.manual_seed(settings.seed)
        model = model.model_copy(update={"ngram_rows": min(model.ngram_rows, max(4096, corpus.comments))})
        self._network = Network(model, len(corpus.vocabulary), with_decoder=settings.decoded_share > 0)
        if self._network.ngrams:
            self._network.ngrams.randomise()
        self._network.to(ranks.device)
        self._objective: torch.nn.Module = Objective(self._network, settings)
        if self._network.gru or self._network.decoder:
            self._objective = DistributedDataParallel(self._objective, gradient_as_bucket_view=True)
        self._optimisers = make_optimisers(self._network, settings, step_comments, ranks)
        self.encoder = GruEncoder(self._network, corpus.vocabulary, corpus.fold_repeats)

    def train(self, checkpoint: Path, next_checkpoint: Callable[[], AbstractContextManager[Path]]) -> Progress:
        """Train until the steps or the minutes run out, going on from `checkpoint` if it exists."""
        settings, ranks = self._settings, self._ranks
        progress = load_checkpoint(checkpoint, self._network, self._optimisers) if checkpoint.exists() else Progress()
        batches = self._corpus.windows.batches(self._batch_size, settings.seed, ranks.rank, ranks.count, progress.step)
        started, saved_at, losses = time.monotonic() - progress.seconds, progress.seconds, []
        with closing(batches), self._progress_bar(progress) as bar:
            while (done := self._done(progress)) < 1:
                anneal(self._optimisers, done)
                asked, windows = time.monotonic(), next(batches)
                waited = time.monotonic() - asked
                loss, progress.seconds, waited = ranks.mean(
                    self._step(windows, progress.step), time.monotonic() - started, waited
                )
                progress.waited += waited
                progress.step += 1
                if not math.isfinite(loss):
                    raise DanvecError(f"The loss became {loss} at step {progress.step}. Lower train.learning_rate.")
                losses.append(loss)
                if ranks.rank > 0:
                    continue
                if int(self._done(progress) * _VALIDATIONS) > int(done * _VALIDATIONS):
                    point = {"step": progress.step, "loss": float(np.mean(losses)), **self._validate()}
                    progress.history.append(point)
                    bar.set_postfix(point, refresh=False)
                    losses.clear()
                if progress.seconds - saved_at >= 60 * settings.checkpoint_minutes:
                    with next_checkpoint() as path:
                        save_checkpoint(path, self._network, self._optimisers, progress)
                    saved_at = progress.seconds
                bar.update(100 * self._done(progress) - bar.n)
        return progress

    def _step(self, windows: Windows, step: int) -> float:
        random = np.random.default_rng([self._settings.seed, self._ranks.rank, step])
        with self._ranks.mixed_precision():
            loss = self._objective(windows, random)
        loss.backward()
        for optimiser in self._optimisers:
            optimiser.step()
            optimiser.zero_grad()
        return loss.item()

    def _done(self, progress: Progress) -> float:
        """The share of training that is done. Steps alone set it, until the clock is clearly ahead of them."""
        by_clock = progress.seconds / (60 * self._settings.minutes)
        return min(1.0, max(progress.step / self._steps, by_clock if by_clock > 0.1 else 0))

    def _validate(self) -> dict[str, float | None]:
        queries = self._corpus.validation_queries[:_VALIDATION_PAIRS]
        partners = self._corpus.validation_partners[:_VALIDATION_PAIRS]
        if len(queries) < metrics.MIN_POOL:
            return {}
        ranks = metrics.moment_ranks(self.encoder.encode(queries), self.encoder.encode(partners))
        return metrics.moment_recall(ranks, metrics.share_no_character(queries, partners))

    def _progress_bar(self, progress: Progress) -> tqdm:
        # A log, which is where Spark sends this, gets a whole line now and then.
        live = sys.stderr.isatty()
        return tqdm(
            total=100,
            initial=100 * self._done(progress),
            disable=self._ranks.rank > 0,
            mininterval=0.2 if live else 20,
            maxinterval=60,
            bar_format="train: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}" + ("" if live else "\n"),
        )
