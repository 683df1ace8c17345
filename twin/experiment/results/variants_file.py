"""Variants' results as a Parquet file: a row each, with its metadata and its tally."""

import json
from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
import polars as pl

from twin.experiment.judging.measure import Metadata, VariantResult
from twin.experiment.judging.metrics import SUMS
from twin.experiment.judging.tally import CLUSTERINGS, Tally

NAME = "variants.parquet"


def as_rows(variants: Iterable[VariantResult]) -> pl.DataFrame:
    rows = []
    for variant in variants:
        flat = np.concatenate([values.ravel() for values in variant.tally.values()])
        shapes = {name: values.shape for name, values in variant.tally.items()}
        about = {"labels": variant.labels, "metadata": asdict(variant.metadata), "shapes": shapes, "sums": SUMS}
        filled = flat != 0  # small variants leave most cells empty
        rows.append(
            (variant.name, json.dumps(about), np.packbits(filled).tobytes(), flat[filled].astype("<f8").tobytes())
        )
    schema = {"variant": pl.String, "about": pl.String, "filled": pl.Binary, "values": pl.Binary}
    return pl.DataFrame(rows, schema, orient="row")


def from_rows(rows: pl.DataFrame) -> list[VariantResult]:
    variants = []
    for name, text, filled, values in rows.iter_rows():
        about = json.loads(text)
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in about["shapes"].values()])
        flat = np.zeros(ends[-1])
        flat[np.unpackbits(np.frombuffer(filled, np.uint8), count=ends[-1]).view(bool)] = np.frombuffer(values, "<f8")
        parts = zip(about["shapes"].items(), np.split(flat, ends[:-1]), strict=True)
        tally = {key: part.reshape(shape) for (key, shape), part in parts}
        variants.append(
            VariantResult(name, about["labels"], Metadata(**about["metadata"]), _by_name(tally, about["sums"]))
        )
    return variants


def _by_name(tally: Tally, saved: list[str]) -> Tally:
    """Sums are found by name, so that a later version may add some."""
    rows = [saved.index(name) if name in saved else len(saved) for name in SUMS]
    clustered = [name for name in tally if name.rpartition("/")[2] in CLUSTERINGS]  # each device's too
    return tally | {name: np.pad(tally[name], ((0, 1), (0, 0)))[rows] for name in clustered}
