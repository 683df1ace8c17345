"""User selection: which viewers get a twin, and from which of their views."""

from dataclasses import dataclass

import polars as pl

from simulator.errors import TwinError
from twin.engagement.digitwise.balancing import balance
from twin.engagement.digitwise.filters import filter_views
from twin.engagement.digitwise.options import FEWEST_VIEWS, Options
from twin.notes import note

PAPER_VIEWS, PAPER_VIDEOS, PAPER_BALANCED_VIEWS = 50, 5, 100
ENOUGH_VIEWERS = 100  # or half of them, if that is fewer
NOTABLE_SHIFT = 0.1


@dataclass
class Training:
    """The training views that remain, and how many each rule has dropped."""

    views: pl.DataFrame
    dropped: dict[str, int]

    def keep(self, views: pl.DataFrame, rule: str) -> None:
        self.dropped[rule], self.views = self.views.height - views.height, views

    def demand(self, count: pl.Expr, unit: str, option: str, given: int | None, paper: int, floor: int) -> None:
        """Keeps the viewers whose count reaches the given threshold, or else the paper's, halved until enough do."""
        counts = self.views.group_by("viewer").agg(count=count)["count"].to_numpy()
        least = paper if given is None else given
        while given is None and least > floor and (counts >= least).sum() < min(ENOUGH_VIEWERS, len(counts) / 2):
            least = max(least // 2, floor)
        if not (counts >= least).any():
            fix = f"Lower {option}" if counts.max(initial=0) >= floor else "Give it a longer log"
            raise TwinError(
                f"digitwise needs viewers with {least} {unit}, but the most among {len(counts):,} viewers is "
                f"{counts.max(initial=0):,}. Already dropped: {self._losses()}. {fix}, or use the default model."
            )
        if given is None and least < paper:
            note(
                f"digitwise: {(counts >= paper).sum():,} of {len(counts):,} viewers have the paper's {paper} {unit}, "
                f"so {option} is lowered to {least}, which {(counts >= least).sum():,} reach."
            )
        self.keep(self.views.filter(count.over("viewer") >= least), f"views of viewers with under {least} {unit}")

    def balance_bins(self, seed: int) -> None:
        balanced = balance(self.views, seed)
        before, after = (views["watch_share"].to_numpy().mean() for views in (self.views, balanced))
        if abs(after - before) > NOTABLE_SHIFT:
            note(
                f"digitwise: balancing the bins, as the paper does, moves the mean watch share from {before:.0%} to "
                f"{after:.0%}. Its predictions lean the same way."
            )
        self.keep(balanced, "views sampled out to balance the bins")

    def _losses(self) -> str:
        return ", ".join(f"{count:,} {rule}" for rule, count in self.dropped.items() if count) or "nothing"


def select_training(views: pl.DataFrame, options: Options) -> Training:
    """Filters, balances and selects. The views come back in order of time."""
    training = Training(*filter_views(views.sort("time", "view"), options))
    training.demand(pl.len(), "views", "min_views", options.min_views, PAPER_VIEWS, FEWEST_VIEWS)
    training.demand(pl.col("video").n_unique(), "videos", "min_videos", options.min_videos, PAPER_VIDEOS, 1)
    if options.balance:
        training.balance_bins(options.seed)
    training.demand(
        pl.len(),
        "views to train on",
        "min_balanced_views",
        options.min_balanced_views,
        PAPER_BALANCED_VIEWS,
        FEWEST_VIEWS,
    )
    return training
