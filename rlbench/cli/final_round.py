"""The flags that size a sweep's final round, for `sweep` and for Hydra's sweepers."""

import argparse

from rlbench.errors import InputError
from rlbench.studies.search import FINAL_SEEDS, FINALISTS, FinalRoundSize

MAX_FINAL_SEEDS = 1000


def declare_final_round(parser: argparse.ArgumentParser) -> None:
    """Add `--finalists` and `--final-seeds`."""
    parser.add_argument(
        "--finalists",
        type=int,
        metavar="N",
        help=f"a sweep's best trials, which meet the defaults on fresh seeds; default: {FINALISTS}",
    )
    parser.add_argument(
        "--final-seeds", type=int, metavar="N", help=f"of that round; default: {FINAL_SEEDS}"
    )


def final_round_size(arguments: argparse.Namespace, default: int = FINALISTS) -> FinalRoundSize:
    """Return the checked flags. `default` is the number of finalists if none is given."""
    finalists = default if arguments.finalists is None else arguments.finalists
    seeds = FINAL_SEEDS if arguments.final_seeds is None else arguments.final_seeds
    if finalists < 0:
        raise InputError(f"--finalists: must be 0, for no final round, or more; got {finalists}.")
    if not 2 <= seeds <= MAX_FINAL_SEEDS:
        raise InputError(f"--final-seeds: must be from 2 to {MAX_FINAL_SEEDS:,}; got {seeds}.")
    if arguments.final_seeds and not finalists:
        raise InputError("--final-seeds: there is no final round. Add --finalists 3.")
    return FinalRoundSize(finalists, seeds)
