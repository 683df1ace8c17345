"""`twin.backtest("engagement", ...)`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import polars as pl

from simulator.errors import TwinError
from twin.api.checks import check_choice, naming
from twin.api.frames import takes_table
from twin.engagement.backtest import DEFAULT, TRAIN_PERCENT, Split, predict_test, score, split_views
from twin.engagement.timelines import joined
from twin.inputs.logs import read_log
from twin.inputs.logs.log import Batch
from twin.notes import note, noted
from twin.options import option
from twin.report.backtest import backtest_report
from twin.report.engagement_backtest import CHARTED, verdict
from twin.saved.folders import destination_for
from twin.saved.rows import BACKTEST, save

MODELS = (DEFAULT, "digitwise")
DURING_A_VIEW = ("stall_s", "stall_count")
logger = logging.getLogger("twin")


@takes_table
def backtest(
    path: Path,
    *,
    format: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    dialect: Mapping[str, str | int] | None = None,
    features: Sequence[str] = (),
    min_views: int = 1,
    split: str | None = None,
    model: str = DEFAULT,
    first_s: float | None = None,
    scenario: int | None = None,
    out: str | Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pl.DataFrame:
    """`first_s` and `scenario` are settings of `digitwise`, so either asks for that model."""
    features = list(dict.fromkeys([features] if isinstance(features, str) else features))
    check_choice("model", model, MODELS)
    if split in features:
        raise TwinError(
            f"`{split}` says which rows are tested, so it cannot be a feature. Leave out {option('features', split)}."
        )
    destination = destination_for(BACKTEST, out, replace=True)
    extra = [] if split is None else [split]
    log = read_log(
        path, format=format, columns=columns, dialect=dialect, features=[*features, *extra], progress=progress
    )
    features = list(log.features)
    column = features.pop() if extra else None
    note(*_left_out(log.dropped), *log.notes)
    if log.synthetic:
        note("This log is synthetic.")
    if during := [name for name in features if name in DURING_A_VIEW]:
        note(f"A view that lasts longer has more {' and '.join(during)}, so the errors may look too small.")
    with naming(path):
        parts = split_views(log.views.collect(), min_views, column)
    note(*_left_out(parts.left_out))
    basis = _basis(path, parts, features, split)
    logger.info("Training on %s; testing on %s.", basis["Training"], basis["Test"])

    paper = None
    if model == "digitwise" or first_s is not None or scenario is not None:
        from twin.engagement.digitwise import backtest_digitwise

        events = joined(log.batches()).events
        train, test = Batch(parts.train, events), Batch(parts.test, events)
        paper = backtest_digitwise(train, test, features, scenario=scenario, first_s=first_s, progress=progress)
        note(*_left_out({f"{rule} (digitwise only)": count for rule, count in paper.dropped.items()}))
    if paper and scenario is not None:
        rows = pl.DataFrame(paper.rows, infer_schema_length=None)
        answer = [f"The DIGITWISE paper's Scenario {scenario}, on this log."]
    else:
        rows = score(parts.test, predict_test(parts, features, progress) | (paper.predictions if paper else {}))
        answer = verdict(rows)
    if destination:
        report = backtest_report("Engagement backtest", rows, CHARTED, answer=answer, basis=basis, notes=noted())
        save(destination, rows, report)
    return rows


def _left_out(dropped: dict[str, int]) -> list[str]:
    return [f"Left out {count:,} {rule}." for rule, count in dropped.items() if count]


def _basis(path: Path, parts: Split, features: list[str], split: str | None) -> dict[str, str]:
    def size(views: pl.DataFrame) -> str:
        return f"{len(views):,} views of {views['viewer'].n_unique():,} viewers"

    order = "by time" if parts.train["time"].count() else "in order"
    rule = f"each viewer's last {100 - TRAIN_PERCENT} % {order}" if split is None else f"as `{split}` says"
    return {
        "Log": path.name,
        "Training": size(parts.train),
        "Test": f"{size(parts.test)} ({rule})",
        "Features named": ", ".join(features) or "none",
        "Gain": "The fall in MAE from the model without viewers. Its interval comes from resampling viewers.",
    }
