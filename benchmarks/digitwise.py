"""The errors of DIGITWISE and of the twins in the bundled scenario `digitwise`. Its viewers are synthetic."""

import logging

import polars as pl

import twin

if __name__ == "__main__":
    logging.getLogger("twin").setLevel(logging.ERROR)
    summary = twin.run("digitwise").summary
    cells = ["network.traces", "video.segment_s", "player.abr"]
    table = summary.pivot("viewers.model", index=cells, values="engagement")
    for model in ("digitwise", "twins"):
        miss = 100 * (pl.col(model) - pl.col("population"))
        figures = table.select(
            lowest=100 * pl.min(model),
            highest=100 * pl.max(model),
            level_error=miss.abs().mean(),
            change_error=(miss - miss.first().over(cells[0]))
            .abs()
            .filter(pl.int_range(pl.len()).over(cells[0]) > 0)
            .mean(),
            correlation=pl.corr(model, "population"),
        )
        print(model, ", ".join(f"{name} {value:.2f}" for name, value in figures.row(0, named=True).items()))
    print(f"The truth: {100 * table['population'].min():.1f} to {100 * table['population'].max():.1f}")  # type: ignore[operator, str-bytes-safe]
