"""`danvec cluster`: group videos into topics."""

import argparse

from danvec.commands import Commands
from danvec.jobs.topic_arguments import add_cluster_arguments, add_score_arguments


def register(commands: Commands) -> None:
    cluster = commands.add_parser("cluster", help="group videos into topics, or assign new videos to saved ones")
    add_cluster_arguments(cluster)

    score = commands.add_parser("cluster-score", help="score the clustering methods against known classes")
    add_score_arguments(score)
    score.set_defaults(command=_score)


def _score(arguments: argparse.Namespace) -> None:
    from danvec.jobs.topic_scores import main

    for scores in main(arguments):
        print(scores, flush=True)
