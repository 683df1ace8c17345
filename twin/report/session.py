"""One session, request by request: what the rule saw, what it chose, and what followed."""

from typing import Any

import polars as pl

from twin.report.page import Figure, Part, Table, render

ABOUT = (
    "The rule saw the buffer and its estimate, and chose the rung. "
    "The download then took so long at that rate, left that buffer, and met that much stalling."
)


def request_table(requests: pl.DataFrame) -> Table:
    took_s = pl.col("end_s") - pl.col("request_s")
    columns = {
        "Time, s": (pl.col("request_s"), ".2f"),
        "Segment": (pl.col("segment"), "d"),
        "Saw:\nbuffer, s": (pl.col("request_buffer_s"), ".1f"),
        "estimate,\nkbit/s": (pl.col("estimate_kbps"), ",.0f"),
        "Chose:\nrung": (pl.col("rung"), "d"),
        "kbit/s": (pl.col("bitrate_kbps"), ",.0f"),
        "Took, s": (took_s, ".2f"),
        "at\nkbit/s": (8e-3 * pl.col("bytes") / (pl.col("end_s") - pl.col("first_byte_s")).clip(1e-6), ",.0f"),
        "Left:\nbuffer, s": (pl.col("buffer_s"), ".1f"),
        "Stall, s": (pl.when(pl.col("stall_s") >= 0.005).then("stall_s"), ".2f"),
        "": (_remark(requests), "s"),
    }
    values = requests.select(column.alias(str(at)) for at, (column, _) in enumerate(columns.values()))
    rows = [
        ["" if value is None else format(value, spec) for value, (_, spec) in zip(row, columns.values(), strict=True)]
        for row in values.iter_rows()
    ]
    return Table(list(columns), rows, name_columns=0)


def _remark(requests: pl.DataFrame) -> pl.Expr:
    missed = ~pl.col("cache_hit") if "cache_hit" in requests else pl.lit(False)
    return pl.when(pl.col("outcome") != "ok").then("outcome").when(missed).then(pl.lit("cache miss"))


def story(session: dict[str, Any], player: str) -> str:
    """The session in a few sentences, from its row of `sessions`."""
    device = f" on `{session['device']}`" if "device" in session else ""
    text = f"Played by {player}{device}, over the trace {session['trace']}. "
    if not session["played_s"]:
        return f"{text}The viewer left after waiting {session['startup_s']:.2f} s for a first frame."
    stalls = f"stalled for {session['stall_s']:.1f} s, in {session['stall_count']}" if session["stall_count"] else ""
    return (
        f"{text}It started in {session['startup_s']:.2f} s, played {session['played_s']:.0f} of "
        f"{session['duration_s']:.0f} s at {session['mean_bitrate_kbps']:,.0f} kbit/s, and "
        f"{stalls + (' stalls' if session['stall_count'] > 1 else ' stall') if stalls else 'never stalled'}."
        f"{' Then the viewer left.' if session['quit'] else ''}"
    )


def session_report(title: str, told: str, table: Table, figure: Figure | None) -> str:
    parts = [Part("Over time", figures=[figure])] if figure else []
    return render(title, [told], {}, [], [*parts, Part("Requests", ABOUT, table)])
