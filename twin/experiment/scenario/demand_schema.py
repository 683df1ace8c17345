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
    uploads_per_day: float = setting(10.0, "The mean number of uploads a day in this genre", ge=0)
    branching: Branching = setting(
        0.5, "The mean number of further uploads that one upload sets off. It must be below 1"
    )
    delay_hours: float = setting(6.0, "The mean hours from an upload to an upload that it sets off", gt=0)


class Event(Section):
    kind: Literal["flash-crowd", "premiere", "promotion", "live"] = setting(
        ..., "A crowd on existing videos, a crowd on new titles, an even rise in views, or a live stream"
    )
    day: float = setting(
        ..., "The day on which the event starts, counted from 0: 2.875 is 21:00 on the third day", ge=0
    )
    views: int = setting(5000, "The number of views that the event adds", ge=1, le=50_000_000)
    hours: float = setting(
        1.0,
        "Hours that a promotion or a live stream lasts. For a flash crowd or a premiere, the mean hours until a "
        "viewer arrives",
        gt=0,
    )
    join_minutes: float = setting(5.0, "The mean minutes from the start of a live stream until a viewer joins", gt=0)
    videos: int = setting(1, "The number of videos among which the event's views are split", ge=1, le=100_000)


class Demand(Section):
    log: Text | None = setting(
        None,
        "A table of views to replay instead of generating them, with the columns `time` and `video`, and optionally "
        "`site` and `duration_s`",
    )
    columns: dict[str, str | int] = setting(
        {}, "Maps StreamTwin's column names to the names or numbers of the columns in `log`"
    )
    dialect: dict[str, str | int] = setting(
        {}, "How `log` is written, such as its separator, where its first lines do not settle that"
    )
    scale: float = setting(1.0, "Multiplies the number of views, whether generated or logged", gt=0, le=1e6)
    uploads_model: Text | None = setting(
        None, "A folder from `twin fit uploads`. The run plays the uploads that it forecasts"
    )
    views_model: Text | None = setting(
        None, "A folder from `twin fit views`. The run plays the views that it forecasts"
    )
    releases_model: Text | None = setting(
        None,
        "A folder from `twin fit releases`. The run releases its coming titles, and placement knows each title's "
        "chance of being popular",
    )
    coming_titles: Text | None = setting(
        None, "A table of titles to release, in place of the coming titles of `releases_model`"
    )
    days: float | None = setting(
        None, "Days to simulate, warm-up included. By default 7, or the whole of `log`", ge=1e-6, le=3650
    )
    warmup_days: float | None = setting(
        None,
        "Days at the start that are not scored. By default a third of `days` and at most 2, or half of a log, or an "
        "hour of a forecast. 0 scores a cold start",
        ge=0,
    )
    start_hour: float | None = setting(
        None,
        "The hour of the day at which the run starts. By default 0, or the time of the log's first view",
        ge=0,
        lt=24,
    )
    videos: int = setting(2000, "The number of videos in the catalogue at the start", ge=1, le=5_000_000)
    uploads_per_day: float = setting(50.0, "The mean number of new videos a day", ge=0)
    genres: Annotated[int, Field(ge=1, le=1000)] | dict[str, Genre] = setting(
        5, "A number of genres, whose sizes follow Zipf's law, or a block for each genre by name"
    )
    upload_branching: Branching = setting(
        0.5, "The mean number of further uploads that one upload sets off. It must be below 1"
    )
    upload_delay_hours: float = setting(
        6.0, "The mean hours from an upload to an upload that it sets off", ge=0.001, le=8760
    )
    views_per_day: float = setting(10_000.0, "The mean number of views a day, over all videos", gt=0, le=1e15)
    top_tenth_share: float = setting(
        0.8, "The share of the views that go to the most popular tenth of the videos", ge=0.1, lt=1
    )
    view_branching: Branching = setting(
        0.6, "The mean number of further views that one view sets off. It must be below 1"
    )
    view_delay_hours: float = setting(
        0.5,
        "The time scale, in hours, on which a view sets off further views. Its effect falls as (1 + hours since the "
        "view / `view_delay_hours`) ** -(1 + `view_tail`)",
        ge=0.001,
        le=8760,
    )
    view_tail: float = setting(
        0.8, "How fast a view stops setting off further views. A lower value gives a longer tail", ge=0.05, le=10
    )
    life_days: float = setting(
        2.0,
        "The time scale, in days, on which interest in a video fades. Interest falls as (1 + age / `life_days`) ** "
        "-`fading`",
        ge=0.001,
    )
    fading: float = setting(
        0.8,
        "How steeply interest in a video falls with its age. At 0, old videos are as popular as new ones",
        ge=0,
        le=5,
    )
    daily_swing: float = setting(
        0.6, "How far the rate of views rises and falls over a day, as a share of its mean. 0 is flat", ge=0, le=1
    )
    peak_hour: float = setting(21.0, "The hour of the day at which the daily cycle of views peaks", ge=0, le=24)
    events: list[Event] = setting([], "Flash crowds, premieres, promotions and live streams, which add views")
    sample: int | None = setting(
        None,
        "About how many views to play from the generated catalogue, and from each event, as a weighted sample of all. "
        "By default, enough for 100,000 hours of video, or 5,000 watched hours of a live stream",
        ge=1,
    )
