"""`twin.play`: one session, without a scenario."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from simulator.abr.rule import Hook, Rule
from simulator.errors import TwinError
from simulator.journal import Journal
from twin.api.frames import Frame, as_file
from twin.experiment.running.examples import rate_steps, request_rows
from twin.experiment.running.scoring import score
from twin.experiment.running.study import open_study
from twin.experiment.world.audience import Audience
from twin.experiment.world.loader import Loader
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Piece, Played, simulate
from twin.report.page import Figure, Table
from twin.report.run.timelines import session_figure
from twin.report.session import request_table, story
from twin.user_code.files import UserCode
from twin.user_code.rules import UserRule

SESSION = {"sessions": "each-trace", "record": "segments", "viewers": {"model": "none"}}
BLOCKS = ("player", "video", "network", "live", "viewers", "qoe", "seed")  # that bear on one session
log = logging.getLogger("twin")


@dataclass(frozen=True)
class Playback:
    summary: dict[str, Any]  # the session's row of a run's `sessions`
    segments: pl.DataFrame  # a row for each request
    timeline: pl.DataFrame  # what the screen showed
    story: str  # the session in a few sentences
    figure: Figure | None  # None if it ended before its first request

    @property
    def table(self) -> Table:
        """For each request, what the rule saw, what it chose and what followed, as text."""
        return request_table(self.segments)

    def plot(self) -> Any:
        """A plotly figure of the bandwidth, the bitrate, the buffer and the stalls."""
        if not self.figure:
            raise TwinError("The viewer left before the first request, so there is nothing to plot.")
        return self.figure.as_plotly()

    def __repr__(self) -> str:
        return (
            "<Playback on {trace}: {played_s:.0f} s at {kbps:,.0f} kbit/s, start-up {startup_s:.2f} s, "
            "stalled {stall_s:.1f} s, {switches:.0f} switches>"
        ).format(**self.summary, kbps=self.summary["mean_bitrate_kbps"] or 0)


def play(
    trace: str | Path | Frame | ArrayLike,
    video: str | Path | Frame | ArrayLike | Mapping[str, Any] | None = None,
    rule: str | Path | Mapping[str, Any] | Rule | Hook | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Playback:
    """Play one session, from the start of the trace to the end of the video.

    `trace` is a file, a bundled name, a frame with a trace's columns, or the kbit/s of each second.
    `video` is a file, a scenario's `video` block, a ladder in kbit/s, or bytes by segment and rung.
    `rule` is what `player.abr` takes, or a function: by default `bola`, or the rule of a profile that you set.
    `overrides` sets any other dotted key of a scenario.
    """
    overrides = overrides or {}
    for key in (key for key in overrides if key.partition(".")[0] not in BLOCKS):
        raise TwinError(f"`{key}` has no bearing on one session. Set a key of {', '.join(BLOCKS)}, or use `twin.run`.")
    has_profile = "player.profile" in overrides or "profile" in overrides.get("player", ())
    abr, loader = _rule("bola" if rule is None and not has_profile else rule)
    with ExitStack() as files:
        network = {"traces": [files.enter_context(as_file(_trace(trace), "trace"))]}
        if video is not None and not isinstance(video, Mapping):
            video = _video(video, overrides.get("video.ladder_kbps"), files)
        scenario = SESSION | {"network": network, "video": video or {}, "player": {"abr": abr}}
        study = open_study(scenario, overrides, loader)
    (setup,), (audience,) = study.setups, study.audiences
    name = setup.networks.names[0] if isinstance(trace, str | Path) else "trace"
    for note in study.notes:
        log.warning("%s", re.sub(r"^.*\bvideo\.parquet: ", "", note))  # a temporary file's name would say nothing
    if (traces := len(setup.networks.names)) > 1:
        log.warning("Playing %s, the first of %d traces.", name, traces)
    piece = Piece(0, 0, setup.scenario.network.players_per_link)
    played, journal = simulate(setup, setup.world(audience.behaviour, audience.sensitivities), audience.activity, piece)
    return playback_of(setup, audience, piece, played, journal, 0, Path(setup.rule.name).stem, name)


def playback_of(
    setup: Setup,
    audience: Audience,
    piece: Piece,
    played: Played,
    journal: Journal,
    session: int,
    name: str,
    trace: str | None = None,
) -> Playback:
    """One of the sessions that were played. Only its own timeline need be in the journal."""
    scored = score(setup, replace(audience, twins=None, watch_shares=None), piece, [played], journal)
    tables = {key: rows.filter(session=session).drop("replication", "session") for key, rows in scored.tables.items()}
    plan, requests = played.plans[session - piece.first], journal.requests[journal.requests["session"] == session]
    summary = tables["sessions"].row(0, named=True) | ({"trace": trace} if trace else {})
    segments, figure = tables["segments"].drop([] if setup.scenario.cdn else "cache_hit"), None
    ladder_kbps = setup.catalogue.table[setup.catalogue.titles["ladder_row"][plan.title]]
    if len(requests):
        shown = request_rows("One session", name, setup, plan, requests).with_columns(trace=pl.lit(summary["trace"]))
        figure = session_figure(shown, rate_steps("One session", setup, plan, requests["end_s"].max()))
    player = setup.player_of(plan)
    told = story(summary, f"the rule `{player.rule.name}` in the profile `{player.scenario.player.profile}`")
    return Playback(
        summary, segments.with_columns(bitrate_kbps=ladder_kbps[requests["rung"]]), tables["timeline"], told, figure
    )


def _rule(rule: Any) -> tuple[Any, Loader]:
    """The value of `player.abr`, and a loader that finds it."""
    if not (callable(rule) or isinstance(rule, Rule)):
        return rule, Loader()
    given = getattr(rule, "py_func", rule)  # under `@njit`
    function = given if isinstance(given, FunctionType | Rule) else lambda player, video, own: given(player, video, own)
    function = function.with_current_arrays() if isinstance(function, UserRule) else function
    choose = function.choose if isinstance(function, Rule) else function
    code = UserCode(choose.__code__.co_filename, "", choose.__name__, function=function)
    return f"{code.name}.py", Loader(lambda *_: code)


def _trace(trace: Any) -> str | Path | Frame:
    if isinstance(trace, str | Path) or hasattr(trace, "columns"):
        return trace  # type: ignore[no-any-return]
    index: Any = getattr(trace, "index", None)
    if hasattr(index, "dtype") and (index.name or index.dtype.kind != "i"):
        raise TwinError(
            "The series' index may be its times. Give a data frame with a trace's columns, or its `.values`."
        )
    if (kbps := _numbers(trace, "trace")).ndim != 1:
        raise TwinError("A trace's array has the kbit/s of each second. For other steps, give a data frame.")
    return pl.DataFrame({"duration_s": 1.0, "bandwidth_kbps": kbps})


def _video(video: Any, ladder_kbps: Sequence[float] | None, files: ExitStack) -> dict[str, Any]:
    if not (isinstance(video, str | Path) or hasattr(video, "columns")):
        if (numbers := _numbers(video, "video")).ndim == 1:
            return {"ladder_kbps": numbers}
        if ladder_kbps is None or numbers.shape[1:] != (len(ladder_kbps),):
            raise TwinError("Sizes need a rate for each column. Add `overrides={'video.ladder_kbps': [...]}`.")
        video = pl.DataFrame(numbers.round(), [f"bytes_{kbps:.0f}" for kbps in ladder_kbps], orient="row")
    return {"files": [files.enter_context(as_file(video, "video"))]}


def _numbers(values: Any, name: str) -> Any:
    try:
        return np.ma.filled(np.ma.asarray(values, float), np.nan)
    except (TypeError, ValueError):
        raise TwinError(f"The {name} is no file, data frame or array of numbers. Give one of those.") from None
