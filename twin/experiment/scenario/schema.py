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
    files: Annotated[list[Text], BeforeValidator(_listed)] = setting(
        [], "Manifests, or files of real segment sizes. Without them, a video is generated"
    )
    titles: Text | None = setting(
        None, "The table of a whole catalogue, as `twin fit service` writes it. Use it in place of `files`"
    )
    ladder_kbps: list[Annotated[float, Field(gt=0)]] | None = setting(
        None,
        "The bitrate of each rung, in kbit/s. By default 300, 600, 1100, 1800, 3000 and 4500. With `titles`, it "
        "re-encodes the catalogue",
        min_length=1,
    )
    segment_s: float | None = setting(
        None,
        "Seconds in a segment. By default 2 for a generated video. With `files`, it re-cuts the video",
        ge=0.1,
        le=600,
    )
    duration_s: float | None = setting(
        None,
        "The video's length in seconds. By default 300 for a generated video. With `files`, it trims the video",
        gt=0,
        le=DAY_S,
    )
    max_kbps: float | None = setting(None, "Drops the rungs above this many kbit/s", gt=0)
    rungs: list[Annotated[int, Field(ge=0)]] | None = setting(
        None, "Keeps only these rungs, counted from 0, the lowest", min_length=1
    )
    codec: Annotated[str, BeforeValidator(_codec)] | None = setting(
        None, f"Picks a manifest's ladder by its codec, or states the codec of any other video: {', '.join(CODEC_BITS)}"
    )
    vmaf: list[Annotated[float | str, BeforeValidator(_score_or_log)]] | None = setting(
        None,
        "The VMAF of each rung, lowest first and dropped rungs included: a score, or the path of a libvmaf log",
        min_length=1,
    )
    variation: float = setting(
        0.2,
        "How much generated segment sizes vary, roughly as a coefficient of variation. 0 is a constant bitrate",
        ge=0,
        le=2,
    )
    keyframe_s: float = setting(
        0.2,
        "What each segment's keyframe costs, in seconds' worth of bits. It changes the sizes when a video is re-cut, "
        "or is generated with segments of other than 2 s",
        ge=0,
        le=10,
    )
    audio_kbps: float | None = setting(
        None,
        "The kbit/s of an audio track that is fetched with each segment. By default there is only the audio that an "
        "HLS manifest's rates include",
        ge=0,
        le=100_000,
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
    format: str | None = setting(
        None, "The format of trace files that do not state their own units. `twin list` names the formats"
    )
    rtt_ms: float | None = setting(None, "Replaces each trace's RTT with this many milliseconds", ge=0, le=60_000)
    scale: float | None = setting(None, "Multiplies every rate in each trace", gt=0, le=1e6)
    mean_kbps: float | None = setting(
        None, "Scales each trace to a mean of this many kbit/s, after every other change", gt=0, le=1e9
    )
    min_kbps: float | None = setting(None, "Raises any lower rate in a trace to this many kbit/s", ge=0)
    max_kbps: float | None = setting(None, "Lowers any higher rate in a trace to this many kbit/s", gt=0)
    start_s: float | None = setting(None, "Drops the part of each trace before this second", ge=0)
    end_s: float | None = setting(None, "Drops the part of each trace after this second", gt=0)
    columns: dict[str, str | int] | None = setting(
        None, "Maps StreamTwin's column names to the names or numbers of a trace table's columns"
    )
    dialect: dict[str, str | int] | None = setting(
        None, "How a trace table is written, such as its separator, where its first lines do not settle that"
    )
    split_by: Text | None = setting(
        None, "The column that names the link in a table of many links. Each link becomes a trace"
    )


class TraceSource(Shaping):
    path: Text = setting(..., "The name of a bundled set of traces, a file, a folder or a glob pattern")
    weight: float = setting(
        1.0,
        "This entry's share of the sessions, relative to the other entries. Its traces split the share evenly",
        gt=0,
    )

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return value if isinstance(value, dict | TraceSource) else {"path": value}


class Network(Shaping):
    traces: Annotated[list[TraceSource], BeforeValidator(_listed)] = setting(
        ["lte", "3g", "broadband"],
        "The traces to play: bundled names, paths, or blocks with the keys of `network.traces`",
        min_length=1,
        validate_default=True,
    )
    slow_start: bool = setting(
        False, "Whether downloads go through TCP slow start, on a new connection and after an idle spell"
    )
    players_per_link: int = setting(
        1, "The number of players on one trace. Those that are downloading share its capacity equally", ge=1, le=64
    )
    stagger_s: float = setting(5.0, "Seconds between the starts of players that share a link", ge=0, le=3600)


# It may be left null, but is a number by the time that anything plays or scores with it.
Settled: TypeAlias = Annotated[float, GetPydanticSchema(lambda _, handler: handler(float | None))]


class Qoe(Section):
    stall_penalty: Settled = setting(
        None,
        "What `qoe_lin` subtracts for each second stalled. By default, the top rung's picture in Mbit/s",
        ge=0,
        le=1e9,
    )
    log_stall_penalty: Settled = setting(
        None,
        "What `qoe_log` subtracts for each second stalled. By default, ln(the top rung's picture / 300 kbit/s)",
        ge=0,
        le=1e9,
    )
    switch_penalty: float = setting(
        SWITCH_PENALTY,
        "What `qoe_lin` and `qoe_log` subtract for each unit by which a switch changes quality",
        ge=0,
        le=1e9,
    )


def _few_points(given: Any) -> float:
    if (value := fraction(given)) >= 0.1:
        raise ValueError(f"That is {100 * value:g} points. Give under 10; 0.1 point is 0.001 or 0.1%")
    return value


class Compare(Section):
    metrics: Annotated[list[str], BeforeValidator(_listed)] = setting(
        [], "The metrics on which the terminal and the report give verdicts. By default, engagement and traffic"
    )
    key: str | None = setting(
        None,
        "A swept key. Each variant is compared with the variant that has this key's first value and is otherwise the "
        "same",
    )
    pairs: Literal["baseline", "all"] = setting(
        "baseline", "Whether to compare each variant with its baseline only, or every pair of variants"
    )
    tie_engagement: Annotated[float, BeforeValidator(_few_points)] = setting(
        0.001, "A difference in engagement is a tie if it is shown to be smaller than this. `0.001` is 0.1 point", ge=0
    )
    tie_share: Annotated[float, BeforeValidator(fraction)] = setting(
        0.01,
        "A difference in any metric but engagement is a tie if it is shown to be smaller than this share of the two "
        "variants' mean, written as `0.01` or `1%`",
        ge=0,
        lt=1,
    )


class Gate(Section):
    min: Limit | None = setting(
        None,
        "The lowest value allowed for the metric, in every variant. Write a share as `0.01` or `1%`. A signed "
        "percentage, such as `-2%`, is relative to the baseline's value",
    )
    max: Limit | None = setting(
        None, "The highest value allowed for the metric, in every variant. It is written as `min` is"
    )
    min_difference: Limit | None = setting(
        None,
        "The lowest difference from the baseline allowed, for the whole 95 % interval. If the metric is a share, "
        "`-0.002` or `-0.2%` is 0.2 points lower. Otherwise `-2%` is relative to the baseline's value",
    )
    max_difference: Limit | None = setting(
        None,
        "The highest difference from the baseline allowed, for the whole 95 % interval. It is written as "
        "`min_difference` is",
    )
    verdict: (
        Annotated[list[Literal["better", "worse", "tie", "trade-off", "unknown"]], BeforeValidator(_listed)] | None
    ) = setting(None, "The verdicts allowed on the metric, such as `[better, tie]`")


class Figure(Section):
    logged: float | None = setting(
        None, "The metric's value in the last part of the log, or null if the log does not show it"
    )
    simulated: float | None = setting(None, "The metric's value when the twin plays the views of that last part")
    tolerance: float = setting(
        0.0, "The largest gap between `logged` and `simulated` that counts as a match, in the metric's unit", ge=0
    )
    doubt: Text | None = setting(
        None, "A note from the fit on why a match proves too little here, and what would settle the matter"
    )

    @property
    def state(self) -> Literal["holds", "missed", "unchecked", "ambiguous"]:
        if self.logged is None or self.simulated is None:
            return "unchecked"
        if abs(self.simulated - self.logged) > self.tolerance:
            return "missed"
        return "ambiguous" if self.doubt else "holds"


class Scenario(Section):
    seed: int = setting(7, "The seed of the run's random numbers. The same seed gives the same results", ge=0)
    sessions: Annotated[int, Field(ge=1, le=MAX_SESSIONS)] | Literal["each-trace"] | None = setting(
        None,
        "The number of independent sessions to play. By default 20,000, unless there is `demand`. `each-trace` plays "
        "every trace once from its start",
    )
    replications: int | None = setting(
        None,
        "How many times to repeat the simulation, each time with new sessions and a new catalogue. By default 1, or 8 "
        "with a CDN",
        ge=1,
        le=10_000,
    )
    video: Video = setting(Video(), "The video or the catalogue that viewers watch")
    network: Network = setting({}, "The viewers' own network links, given as traces", validate_default=True)
    player: Player = setting(Player(), "The ABR rule, and the settings of the player that runs it")
    live: Live | None = setting(None, "Makes the video a live stream")
    viewers: Viewers = setting(Viewers(), "Who watches, on which devices, and when they quit")
    demand: Demand | None = setting(
        None, "Simulates a service's uploads and views over days. Use it in place of `sessions`"
    )
    cdn: Cdn | None = setting(None, "Edge caches in front of an origin. It needs `demand`")
    currency: str = setting(
        "USD", "The currency of all prices. It labels the cost, and converts nothing", max_length=10
    )
    prices: DeliveryPrices = setting(
        DeliveryPrices(), "The prices for `cost` in a scenario without a CDN. With a CDN, use `cdn.prices`"
    )
    qoe: Qoe = setting(Qoe(), "The penalties in the QoE scores. They are the same for every variant")
    record: Literal["summary", "sessions", "segments"] = setting(
        "sessions", "Whether to keep only the summary, also a row for each session, or also a row for each request"
    )
    sweep: dict[str, Any] = setting(
        {}, "The dotted keys to vary, each with its values. Every combination runs, and the first is the baseline"
    )
    compare: Compare = setting(Compare(), "How variants are compared")
    tune: Tune | None = setting(None, "What `twin tune` searches for. `twin run` ignores this block")
    expect: dict[str, Gate] = setting(
        {}, "Gates: limits on metrics that make the run fail if broken, such as `stall_ratio: {max: 0.01}`"
    )
    fidelity: dict[Checked, Figure] = setting(
        {},
        "Written by a fit: how well this scenario reproduced its log. Verdicts that rest on a missed figure are "
        "`unknown`. It has an entry for each metric checked",
    )
    derived: dict[str, Any] = setting(
        {},
        "Written in a saved scenario: the defaults that were worked out from other keys. They are worked out again "
        "when it is read, unless you have edited them",
    )
