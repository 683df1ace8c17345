"""Each device's own results: its values, and its differences from the same device under the baseline."""

import polars as pl

from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.verdicts import COMPARISON, comparison_groups, comparison_table, pairs_in
from twin.experiment.scenario.schema import Compare

VALUES = {
    **dict.fromkeys(("device", "variant", "metric"), pl.String),
    "sessions": pl.Int64,
    **dict.fromkeys(("value", "value_low", "value_high"), pl.Float64),
}


def device_table(variants: list[VariantResult], settings: Compare) -> pl.DataFrame | None:
    """A row for each device, variant and metric. A baseline's rows have no difference."""
    frames = []
    for device in dict.fromkeys(name for variant in variants for name in variant.devices):
        own = [variant.devices[device] for variant in variants if device in variant.devices]
        values = [
            (device, each.name, metric, each.sessions, each.estimates[metric].value, *each.interval(metric))
            for each in own
            for metric in each.estimates
        ]
        pairs = pairs_in(comparison_groups(own, settings.key), settings.model_copy(update={"pairs": "baseline"}))
        differences = comparison_table(pairs, settings).select(name for name in COMPARISON if name != "pairing_gain")
        rows = pl.DataFrame(values, VALUES, orient="row").fill_nan(None)
        frames.append(rows.join(differences, ["variant", "metric"], "left", maintain_order="left"))
    return pl.concat(frames) if frames else None
