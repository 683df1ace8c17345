"""Whatever the layout of its paths, a log gives the same views."""

from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest

import twin
from benchmarks.made_up_service import LADDER_KBPS, as_log, write_cloudfront, write_nginx
from twin.inputs.dialect import Stated
from twin.service.replica import Given, views_and_titles
from twin.service.sources import sort_out

KBPS = pl.col("rung").replace_strict(dict(enumerate(LADDER_KBPS)), default=128)
HEIGHT = pl.col("rung").replace_strict(dict(enumerate([240, 360, 540, 720, 1080])), default=0)
NAME = pl.col("title").replace_strict({1: "the-audio-book_2", 2: "shows/s01/e02"}, default=pl.format("t{}", "title"))
IS_AUDIO = pl.col("rung") < 0


def either(video, audio):
    return pl.when(IS_AUDIO).then(audio).otherwise(video)


LAYOUTS = {
    "folders": either(
        pl.format("/v/{}/{}p/{}.m4s", NAME, HEIGHT, "segment"), pl.format("/v/{}/audio/{}.m4s", NAME, "segment")
    ),
    "ffmpeg": pl.format(
        "/{}/chunk-stream{}-{}.m4s", NAME, pl.col("rung") % 6, (pl.col("segment") + 1).cast(str).str.zfill(5)
    ),
    "flat": pl.format("/hls/t{}_{}_{}.ts", "title", either(pl.format("{}k", KBPS), pl.lit("aac")), "segment"),
    "kaltura": pl.format(
        "/{}.mp4/seg-{}-{}.m4s", NAME, pl.col("segment") + 1, either(pl.format("v{}", "rung"), pl.lit("a1"))
    ),
    "times": pl.format(
        "/t{}.ism/t{}-{}={}-{}.dash",
        "title",
        "title",
        either(pl.lit("video"), pl.lit("audio")),
        KBPS * 1000,
        pl.col("segment") * 360_000,
    ),
    "path token": pl.format("/token={}/{}/r{}/s{}.m4s", pl.col("view").hash(), NAME, pl.col("rung") % 6, "segment"),
}


def read(path, pattern=None, **given):
    sources = sort_out([Path(path)], given.pop("manifests", []), Stated())
    traffic = sources.traffic(None, pattern, lambda share: None)
    return views_and_titles(traffic, Given(sources.manifests, None, None, given.get("segment_s")))[1:]


def as_table(requests, url):
    return requests.select(
        time=1.7e9 + pl.col("request_s"), url=url, bytes="bytes", transfer_s="took_s", client_ip="view"
    )


def check(found, requests):
    views, titles, audio_kbps = found
    assert len(views) == requests["view"].n_unique()
    assert titles["video"].n_unique() == requests["title"].n_unique()
    assert sorted(set(titles["bitrate_kbps"])) == pytest.approx(LADDER_KBPS, rel=0.04)
    assert (set(titles["segment_s"]), audio_kbps) == ({4}, pytest.approx(128, abs=1))
    assert views["bytes"].sum() == pytest.approx(requests["bytes"].sum(), rel=1e-3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_paths_are_read_without_a_pattern(requests, layout):
    as_table(requests, LAYOUTS[layout]).write_csv("log.csv")
    check(read("log.csv"), requests)


@pytest.mark.parametrize("write", [write_cloudfront, write_nginx])
def test_servers_own_formats(requests, write):
    write(as_log(requests), Path("access.log"))
    check(read("access.log"), requests)


def test_files_that_are_read_in_ranges(requests):
    sizes = requests.select("title", "rung", "segment", "bytes").unique().sort("segment")
    stride = sizes.group_by("rung").agg(stride=pl.median("bytes").cast(int))
    whole = sizes.select("title", "rung").unique().join(pl.DataFrame({"segment": range(900)}), how="cross")
    whole = whole.join(sizes, ["title", "rung", "segment"], "left").join(stride, "rung").sort("segment")
    size = pl.col("bytes").fill_null(pl.col("stride"))
    starts = whole.select("title", "rung", "segment", start=900 + (size.cum_sum() - size).over("title", "rung"))
    rows = requests.join(starts, ["title", "rung", "segment"])
    ranges = rows.select(pl.format("bytes={}-{}", "start", pl.col("start") + pl.col("bytes") - 1)).to_series()
    url = pl.format("/t{}/{}.mp4", "title", either(pl.format("v{}", KBPS), pl.lit("audio")))
    as_table(rows, url).with_columns(range=ranges, status=206).write_csv("log.csv")
    views, titles, _ = read("log.csv")
    assert sorted(set(titles["bitrate_kbps"])) == list(LADDER_KBPS)
    assert len(views) == pytest.approx(requests["view"].n_unique(), rel=0.05)


def test_a_pattern_reads_unusual_paths(requests):
    url = pl.format("/{}/{}/t{}/data", "segment", either(KBPS.cast(str), pl.lit("audio")), "title")
    as_table(requests, url).write_csv("log.csv")
    with pytest.raises(twin.TwinError, match="--pattern"):
        read("log.csv")
    check(read("log.csv", r"/(?P<segment>\d+)/(?P<rung>\w+)/(?P<title>\w+)/data"), requests)


@pytest.mark.parametrize("bitrate", ["{}", "({};v)"])
def test_cmcd_gives_sessions_bitrates_and_lengths(requests, bitrate):
    report = quote(f'br={bitrate},d=4000,ot={{}},sf=d,sid="s-{{}}"', safe="{}")
    url = pl.format(
        f"/t{{}}/x{{}}/{{}}.m4s?CMCD={report}",
        "title",
        pl.col("rung") % 6,
        "segment",
        KBPS + 1,
        either(pl.lit("v"), pl.lit("a")),
        "view",
    )
    as_table(requests, url).drop("client_ip").write_csv("log.csv")
    check(found := read("log.csv"), requests)
    assert sorted(set(found[1]["bitrate_kbps"])) == [kbps + 1 for kbps in LADDER_KBPS]


def test_a_manifest_gives_its_titles_length_and_rungs_that_nobody_asked_for(requests):
    rungs = "".join(f'<Representation id="{kbps}" bandwidth="{kbps}000"/>' for kbps in (*LADDER_KBPS, 9000))
    Path("t0.mpd").write_text(
        '<MPD type="static" mediaPresentationDuration="PT7000S"><Period><AdaptationSet contentType="video">'
        f'<SegmentTemplate duration="4" media="$Number$.m4s"/>{rungs}</AdaptationSet></Period></MPD>'
    )
    as_table(requests, LAYOUTS["folders"]).write_csv("log.csv")
    titles = read("log.csv", manifests=[Path("t0.mpd")])[1]
    assert set(titles["bitrate_kbps"]) == {*LADDER_KBPS, 9000}
    assert set(titles.filter(duration_s=7000)["video"]) == {"/v/t0"}


def test_a_view_is_rebuilt_by_hand_and_a_seek_begins_another():
    """Segments of 2 s. The third comes 3 s after its turn; then the viewer seeks to the fiftieth."""
    table = {"session": "a", "segment": [0, 1, 2, 3, 50, 51, 52], "request_s": [0, 1, 2, 8, 9, 10, 11]}
    table |= {"end_s": [1, 2, 8, 9, 10, 11, 12], "bytes": 250_000, "bitrate_kbps": 1000}
    pl.DataFrame(table).write_csv("log.csv")
    views = read("log.csv", segment_s=2)[0].select("startup_s", "stall_s", "start_position_s", "watched_s", "resumes")
    assert views.rows() == [(1, 3, 0, 2 * 2 + (8 + 2 / 2 - 8), False), (1, 0, 100, 6, True)]


def test_a_pause_is_no_stall():
    request_s = [2 * at + 30 * (at >= 50) for at in range(100)]
    table = {"session": "a", "request_s": request_s, "transfer_s": 0.5, "bytes": 250_000, "bitrate_kbps": 1000}
    pl.DataFrame(table).write_csv("log.csv")
    assert read("log.csv", segment_s=2)[0]["stall_s"].item() < 1


def test_a_sampled_log_and_another_services_manifest_are_refused(requests):
    as_table(requests, LAYOUTS["folders"]).sample(fraction=0.5, seed=0).write_csv("sample.csv")
    with pytest.raises(twin.TwinError, match="seems to be a sample"):
        read("sample.csv")
    as_table(requests, LAYOUTS["folders"]).write_csv("log.csv")
    Path("a.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=900000,RESOLUTION=640x360\nv.m3u8\n")
    with pytest.raises(twin.TwinError, match="but a manifest lists"):
        read("log.csv", manifests=[Path("a.m3u8")])
