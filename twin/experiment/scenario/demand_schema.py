"""The keys of the `demand` block."""

from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field

from twin.section import Section, Text, setting


def _subcritical(branching: float) -> float:
    if branching >= 1:
        raise ValueError("This is supercritical: each event sets off another, without end. Keep it below 1")
    return branching


# The keys that a fitted model may set, or stand in for
MODELLED = (
    *("videos", "uploads_per_day", "genres", "views_per_day", "top_tenth_share"),
    *("view_branching", "life_days", "fading", "daily_swing"),
)
Branching: TypeAlias = Annotated[float, Field(ge=0), AfterValidator(_subcritical)]


class Genre(Section):
    uploads_per_day: float = setting(10.0, "Expected", ge=0)
    branching: Branching = setting(0.5, "Uploads that one upload sets off")
    delay_hours: float = setting(6.0, "Mean time until it does", gt=0)


class Event(Section):
    kind: Literal["flash-crowd", "premiere", "promotion", "live"] = setting(
        ..., "A crowd on old or new titles, an even lift, or a stream that plays as `live` says"
    )
    day: float = setting(..., "When it starts; 2.875 is 21:00 on the third day", ge=0)
    views: int = setting(5000, "That it adds", ge=1, le=50_000_000)
    hours: float = setting(1.0, "The length of a promotion or a stream; a crowd's mean delay", gt=0)
    join_minutes: float = setting(5.0, "The mean time from a stream's start until a viewer joins", gt=0)
    videos: int = setting(1, "Among which they are split", ge=1, le=100_000)


class Demand(Section):
    log: Text | None = setting(
        None, "Replay a table of `time`, `video` and optional `site` and `duration_s`, instead of drawing views"
    )
    columns: dict[str, str | int] = setting({}, "Our column names, mapped to that table's names or numbers")
    dialect: dict[str, str | int] = setting({}, "How that table is written, where its head leaves that open")
    scale: float = setting(1.0, "Times the views, drawn or logged", gt=0, le=1e6)
    uploads_model: Text | None = setting(None, "A folder from `twin fit uploads`, whose forecast is played")
    views_model: Text | None = setting(None, "A folder from `twin fit views`, whose forecast is played")
    releases_model: Text | None = setting(
        None, "A folder from `twin fit releases`. Its coming titles are released, and its chances guide placement"
    )
    coming_titles: Text | None = setting(None, "A catalogue of titles to release, in place of that model's own")
    days: float | None = setting(None, "Simulated: 7, or the whole log", ge=1e-6, le=3650)
    warmup_days: float | None = setting(
        None,
        "Of those, not scored: a third and at most 2, half of a log, or an hour of a forecast. 0 scores a cold start",
        ge=0,
    )
    start_hour: float | None = setting(
        None, "The time of day at which the run starts: 0, or that of the log's first view", ge=0, lt=24
    )
    videos: int = setting(2000, "In the catalogue at the start", ge=1, le=5_000_000)
    uploads_per_day: float = setting(50.0, "Expected", ge=0)
    genres: Annotated[int, Field(ge=1, le=1000)] | dict[str, Genre] = setting(
        5, "A number, sized by Zipf's law, or each by name"
    )
    upload_branching: Branching = setting(0.5, "Uploads that one upload sets off")
    upload_delay_hours: float = setting(6.0, "Mean time until it does", ge=0.001, le=8760)
    views_per_day: float = setting(10_000.0, "Expected", gt=0, le=1e15)
    top_tenth_share: float = setting(0.8, "Share of the views that go to the top tenth of videos", ge=0.1, lt=1)
    view_branching: Branching = setting(0.6, "Views that one view sets off")
    view_delay_hours: float = setting(0.5, "The power-law kernel's offset", ge=0.001, le=8760)
    view_tail: float = setting(0.8, "The kernel falls as time to the power of -(1 + this)", ge=0.05, le=10)
    life_days: float = setting(2.0, "Interest in a video falls as (1 + age / this) ** -`fading`", ge=0.001)
    fading: float = setting(0.8, "0 keeps videos as fresh as new", ge=0, le=5)
    daily_swing: float = setting(0.6, "Amplitude of the daily cycle", ge=0, le=1)
    peak_hour: float = setting(21.0, "Of the daily cycle", ge=0, le=24)
    events: list[Event] = setting([], "Flash crowds, premieres, promotions and live streams")
    sample: int | None = setting(
        None,
        "Of the drawn catalogue's views and of each event's, about this many are played and stand for all. "
        "By default 100,000 hours of video, or of a live stream 5,000 that are watched",
        ge=1,
    )
