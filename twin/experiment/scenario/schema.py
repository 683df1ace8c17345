"""The scenario's keys. A default of null is settled by the profile, the video file or another key."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    field_validator,
    model_validator,
)

from simulator.picture import CODEC_BITS
from simulator.qoe import SWITCH_PENALTY
from simulator.units import DAY_S
from twin.experiment.scenario.cdn_schema import Cdn, DeliveryPrices
from twin.experiment.scenario.demand_schema import Demand
from twin.experiment.scenario.limits import Limit, fraction
from twin.experiment.scenario.player_schema import Live, Player
from twin.experiment.scenario.tune_schema import Tune
from twin.experiment.scenario.viewers_schema import Viewers
from twin.section import Section, Text, setting

MAX_SESSIONS = 10**9
Checked: TypeAlias = Literal[
    "startup_s", "stall_ratio", "mean_bitrate_kbps", "engagement", "delivered_gb", "byte_hit_ratio", "origin_gb"
]
CODEC_ALIASES = {"avc": "h264", "h265": "hevc", "h266": "vvc"}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) or hasattr(value, "__fspath__") else value


def _codec(given: Any) -> str:
    name = str(given).lower().replace(".", "")
    if (name := CODEC_ALIASES.get(name, name)) not in CODEC_BITS:
        raise ValueError(f"Use one of: {', '.join(CODEC_BITS)}")
    return name


def _score_or_log(given: Any) -> float | str:
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        return str(given)
    if type(given) not in (int, float) or not 0 <= given <= 100:
        raise ValueError("Give a score from 0 to 100, or the path of a libvmaf log")
    return float(given)


class Video(Section):
    files: Annotated[list[Text], BeforeValidator(_listed)] = setting([], "Real segment sizes or manifests")
    titles: Text | None = setting(None, "Instead, the table of a whole catalogue that `twin fit service` wrote")
    ladder_kbps: list[Annotated[float, Field(gt=0)]] | None = setting(
        None, "By default 300, 600, 1100, 1800, 3000, 4500. It re-encodes `titles`", min_length=1
    )
    segment_s: float | None = setting(None, "Without `files`: 2. With them, it re-cuts the video", ge=0.1, le=600)
    duration_s: float | None = setting(None, "Without `files`: 300. With them, it trims the video", gt=0, le=DAY_S)
    max_kbps: float | None = setting(None, "Drop the rungs above this", gt=0)
    rungs: list[Annotated[int, Field(ge=0)]] | None = setting(
        None, "Keep only these rungs, counted from 0, the lowest", min_length=1
    )
    codec: Annotated[str, BeforeValidator(_codec)] | None = setting(
        None, f"Picks a manifest's ladder, or says what another is: {', '.join(CODEC_BITS)}"
    )
    vmaf: list[Annotated[float | str, BeforeValidator(_score_or_log)]] | None = setting(
        None, "How each rung of the whole ladder looks, lowest first: a score, or a libvmaf log", min_length=1
    )
    variation: float = setting(0.2, "Spread of generated segment sizes; 0 is constant bitrate", ge=0, le=2)
    keyframe_s: float = setting(
        0.2, "Each segment pays this many seconds of bits, in a re-cut or if generated at other than 2 s", ge=0, le=10
    )
    audio_kbps: float | None = setting(
        None, "An audio track, fetched with each segment; by default only what HLS rates include", ge=0, le=100_000
    )

    @field_validator("ladder_kbps")
    @classmethod
    def _rising(cls, ladder: list[float] | None) -> list[float] | None:
        if ladder and min(ladder) < 10:
            raise ValueError("Give bitrates of 10 or more, in kbit/s and without thousands separators")
        if ladder and sorted(set(ladder)) not in (ladder, ladder[::-1]):
            raise ValueError("List each bitrate once, in order, and without thousands separators")
        return ladder and sorted(ladder)

    @field_validator("rungs")
    @classmethod
    def _each_once(cls, rungs: list[int] | None) -> list[int] | None:
        if rungs and len(set(rungs)) < len(rungs):
            raise ValueError("List each rung once")
        return rungs and sorted(rungs)


class Shaping(Section):
    format: str | None = setting(None, "Only where a file does not tell its own units")
    rtt_ms: float | None = setting(None, "Replaces the RTT of the traces", ge=0, le=60_000)
    scale: float | None = setting(None, "Multiplies every rate", gt=0, le=1e6)
    mean_kbps: float | None = setting(None, "Scales each trace to this mean, last of all", gt=0, le=1e9)
    min_kbps: float | None = setting(None, "Raises lower rates to this", ge=0)
    max_kbps: float | None = setting(None, "Lowers higher rates to this", gt=0)
    start_s: float | None = setting(None, "Keeps each trace from here", ge=0)
    end_s: float | None = setting(None, "Keeps each trace up to here", gt=0)
    columns: dict[str, str | int] | None = setting(None, "Our column names, mapped to a table's names or numbers")
    dialect: dict[str, str | int] | None = setting(None, "How a table is written, where its head leaves that open")
    split_by: Text | None = setting(None, "The column that parts a table of many links into a trace each")


class TraceSource(Shaping):
    path: Text = setting(..., "A bundled name, a file, a folder or a glob")
    weight: float = setting(1.0, "This entry's share of the sessions, split evenly among its traces", gt=0)

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return value if isinstance(value, dict | TraceSource) else {"path": value}


class Network(Shaping):
    traces: Annotated[list[TraceSource], BeforeValidator(_listed)] = setting(
        ["lte", "3g", "broadband"],
        "Paths, or blocks with `path`, `weight` and keys below",
        min_length=1,
        validate_default=True,
    )
    slow_start: bool = setting(False, "TCP slow start, on a new connection and after idling")
    players_per_link: int = setting(1, "Players that share one trace equally while they download", ge=1, le=64)
    stagger_s: float = setting(5.0, "Between the starts of players that share a link", ge=0, le=3600)


# It may be left null, but is a number by the time that anything plays or scores with it.
Settled: TypeAlias = Annotated[float, GetPydanticSchema(lambda _, handler: handler(float | None))]


class Qoe(Section):
    stall_penalty: Settled = setting(
        None, "In `qoe_lin`, for each second stalled; by default the top rung's picture in Mbit/s", ge=0, le=1e9
    )
    log_stall_penalty: Settled = setting(None, "In `qoe_log`; by default ln(that picture / 300 kbit/s)", ge=0, le=1e9)
    switch_penalty: float = setting(SWITCH_PENALTY, "In both, for each unit of change in quality", ge=0, le=1e9)


def _few_points(given: Any) -> float:
    if (value := fraction(given)) >= 0.1:
        raise ValueError(f"That is {100 * value:g} points. Give under 10; 0.1 point is 0.001 or 0.1%")
    return value


class Compare(Section):
    metrics: Annotated[list[str], BeforeValidator(_listed)] = setting(
        [], "Any of the run's, for the terminal and the report to answer for; by default engagement and traffic"
    )
    key: str | None = setting(None, "Compare along this swept key, within each value of the others")
    pairs: Literal["baseline", "all"] = setting("baseline", "Each variant against its baseline, or every pair")
    tie_engagement: Annotated[float, BeforeValidator(_few_points)] = setting(
        0.001, "A difference in engagement shown to be below this fraction is a tie", ge=0
    )
    tie_share: Annotated[float, BeforeValidator(fraction)] = setting(
        0.01, "For other metrics, as a fraction of the two variants' mean: `0.01` or `1%`", ge=0, lt=1
    )


class Gate(Section):
    min: Limit | None = setting(
        None,
        "Every variant must reach this. Shares are fractions: 1 % is `0.01` or `1%`. "
        "With a sign, as `-2%`, it is relative to the baseline",
    )
    max: Limit | None = setting(None, "No variant may exceed this")
    min_difference: Limit | None = setting(
        None,
        "The same, for the 95 % interval of each variant less its baseline. "
        "For a share, 0.2 points is `0.002` or `0.2%`; for others, `-2%` is of the baseline",
    )
    max_difference: Limit | None = setting(None, "Likewise")
    verdict: (
        Annotated[list[Literal["better", "worse", "tie", "trade-off", "unknown"]], BeforeValidator(_listed)] | None
    ) = setting(None, "The verdicts allowed, such as `[better, tie]`")


class Figure(Section):
    logged: float | None = setting(None, "On the last part of the log; null if the log does not show it")
    simulated: float | None = setting(None, "For the same views")
    tolerance: float = setting(0.0, "The twin misses the figure if the two differ by more", ge=0)
    doubt: Text | None = setting(None, "Why a match proves too little, and what would mend that")

    @property
    def state(self) -> Literal["holds", "missed", "unchecked", "ambiguous"]:
        if self.logged is None or self.simulated is None:
            return "unchecked"
        if abs(self.simulated - self.logged) > self.tolerance:
            return "missed"
        return "ambiguous" if self.doubt else "holds"


class Scenario(Section):
    seed: int = setting(7, "Of everything random", ge=0)
    sessions: Annotated[int, Field(ge=1, le=MAX_SESSIONS)] | Literal["each-trace"] | None = setting(
        None,
        "Independent sessions: 20,000 without `demand`. `each-trace` plays every trace once from its start",
    )
    replications: int | None = setting(
        None, "1, or 8 with a CDN; each draws new sessions and a new catalogue", ge=1, le=10_000
    )
    video: Video = setting(Video(), "What is watched")
    network: Network = setting({}, "The last mile", validate_default=True)
    player: Player = setting(Player(), "The ABR rule, and the player around it")
    live: Live | None = setting(None, "Makes the video a live stream")
    viewers: Viewers = setting(Viewers(), "Who watches")
    demand: Demand | None = setting(None, "Instead of `sessions`: uploads and views on a clock")
    cdn: Cdn | None = setting(None, "Edge caches in front of an origin; needs `demand`")
    prices: DeliveryPrices = setting(DeliveryPrices(), "For `cost` without a `cdn`, which has prices of its own")
    qoe: Qoe = setting(Qoe(), "Weights, the same for every variant")
    record: Literal["summary", "sessions", "segments"] = setting("sessions", "How much detail is kept")
    sweep: dict[str, Any] = setting(
        {}, "Dotted keys and their values. Every combination runs; the first is the baseline"
    )
    compare: Compare = setting(Compare(), "How variants are compared")
    tune: Tune | None = setting(None, "What `twin tune` searches; a run uses the untuned values")
    expect: dict[str, Gate] = setting({}, "Gates on metrics, such as `stall_ratio: {max: 0.01}`")
    fidelity: dict[Checked, Figure] = setting(
        {}, "From a fit: how well this scenario reproduced its log. Verdicts that rest on a missed figure are `unknown`"
    )
    derived: dict[str, Any] = setting({}, "In a saved scenario: the defaults that follow other keys, unless edited")
