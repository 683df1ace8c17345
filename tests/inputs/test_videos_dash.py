import struct
from pathlib import Path

import pytest

from simulator.errors import TwinError
from twin.inputs.videos import load_video

HIGH = 'id="high" mimeType="video/mp4"'
SWITCHES_TO = '<SupplementalProperty schemeIdUri="urn:mpeg:dash:adaptation-set-switching:2016" value="{}"/>'


def mpd(body, attributes='mediaPresentationDuration="PT5S"'):
    body = body if "<Period" in body else f"<Period>{body}</Period>"
    path = Path("video.mpd")
    path.write_text(f'\n<?xml version="1.0"?>\n<MPD xmlns="urn:mpeg:dash" {attributes}>\n{body}</MPD>')
    return path


def group(inside, *rates_kbps, attributes='mimeType="video/mp4"', each=""):
    tracks = (f'<Representation id="v{k}" bandwidth="{k}000">{each}</Representation>' for k in rates_kbps)
    return f"<AdaptationSet {attributes}>{inside}{''.join(tracks)}</AdaptationSet>"


def files(sizes_by_name):
    for name, size in sizes_by_name.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(bytes(size))


def timeline(entries):
    inside = f"<SegmentTimeline>{entries}</SegmentTimeline>"
    return f'<SegmentTemplate timescale="10" media="$Time$.m4s">{inside}</SegmentTemplate>'


def ranges(*sizes):
    entries = "".join(f'<SegmentURL mediaRange="1000-{999 + size}"/>' for size in sizes)
    return f'<SegmentList duration="2"><Initialization range="0-99"/>{entries}</SegmentList>'


def indexed_file(version, sizes):
    body = struct.pack(">B3xII", version, 1, 1000) + bytes(16 if version else 8)
    body += struct.pack(">2xH", len(sizes)) + b"".join(struct.pack(">III", size, 2000, 0) for size in sizes)
    return struct.pack(">I4s8x", 16, b"ftyp") + struct.pack(">I4s", 8 + len(body), b"sidx") + body


def sizes_of(path):
    video = load_video(path)
    assert not video.generated_sizes
    return video.encoding.segment_bytes.T.tolist()


def test_a_numbered_template_finds_local_files_through_base_addresses():
    files({f"my media/v{k}/{n:03}.m4s": k + n for k in (300, 800) for n in (7, 8, 9)})
    outer = """<BaseURL>my%20media/</BaseURL><SegmentTemplate timescale="10" duration="20" startNumber="1"
        media="$RepresentationID$/$Number%03d$.m4s?key=1" initialization="$Bandwidth$.mp4"/>"""
    path = mpd(group(outer, 800, 300, each='<SegmentTemplate startNumber="7"/>'))
    assert sizes_of(path) == [[307, 308, 309], [807, 808, 809]]
    video = load_video(path)
    assert (video.encoding.segment_s, video.encoding.duration_s) == (2, 5)


def test_a_template_may_name_files_by_their_rate():
    files({f"300000-{number}.m4s": 10 * number for number in (1, 2, 3)})
    assert sizes_of(mpd(group('<SegmentTemplate duration="2" media="$Bandwidth$-$Number$.m4s"/>', 300))) == [
        [10, 20, 30]
    ]


@pytest.mark.parametrize(
    "entries",
    ['<S t="0" d="20" r="1"/><S d="10"/>', '<S d="20" r="-1"/>', '<S d="20" r="-1"/><S t="40" d="10"/>'],
)
def test_timelines_name_files_by_time(entries):
    files({"0.m4s": 10, "20.m4s": 30, "40.m4s": 5})
    assert sizes_of(mpd(group(timeline(entries), 300))) == [[10, 30, 5]]


def test_uneven_segments_go_on_an_even_grid():
    files({"0.m4s": 10, "10.m4s": 20, "20.m4s": 60, "40.m4s": 5})
    path = mpd(group(timeline('<S d="10" r="1"/><S d="20"/><S d="10"/>'), 300))
    assert sizes_of(path) == [[10, 20, 30, 30, 5]]
    assert any("even grid of 1 s" in note for note in load_video(path).notes)


def test_byte_ranges_give_sizes_without_the_files():
    path = mpd("<BaseURL>https://cdn.example/</BaseURL>" + group(ranges(100, 200, 50), 300))
    assert sizes_of(path) == [[100, 200, 50]]


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("scheme", ['<SegmentBase indexRange="16-99"/>', ""])
def test_a_local_index_gives_lengths_and_sizes(version, scheme):
    Path("a.mp4").write_bytes(indexed_file(version, [100, 200, 50]))
    assert sizes_of(mpd(group(scheme, 300, each="<BaseURL>a.mp4</BaseURL>"))) == [[100, 200, 50]]


def test_a_period_plays_its_own_stretch_of_an_indexed_file():
    Path("a.mp4").write_bytes(indexed_file(0, [1, 2, 3, 4, 5]))
    track = group('<SegmentBase presentationTimeOffset="2"/>', 300, each="<BaseURL>a.mp4</BaseURL>")
    assert sizes_of(mpd(track)) == [[2, 3, 4]]


def test_a_cut_off_index_is_refused():
    Path("a.mp4").write_bytes(indexed_file(0, [100, 200])[:-5])
    with pytest.raises(TwinError, match=r"a\.mp4: its segment index is damaged"):
        load_video(mpd(group("", 300, each="<BaseURL>a.mp4</BaseURL>")))


@pytest.mark.parametrize("base", ["https://cdn.example/", "//cdn.example/", "/", "file:///"])
def test_addresses_elsewhere_are_not_taken_for_local_files(base):
    files({"0.m4s": 10, "20.m4s": 30, "40.m4s": 5})
    video = load_video(mpd(f"<BaseURL>{base}</BaseURL>" + group(timeline('<S d="20" r="-1"/>'), 300)))
    assert video.generated_sizes and any("synthetic" in note for note in video.notes)


def test_one_rung_without_files_makes_all_sizes_generated():
    files({f"v300-{number}": 10 for number in (1, 2, 3)})
    video = load_video(mpd(group('<SegmentTemplate duration="2" media="$RepresentationID$-$Number$"/>', 300, 800)))
    assert video.generated_sizes and any("missing at 800" in note for note in video.notes)


def test_only_the_main_video_in_one_codec_makes_rungs():
    groups = [
        group("", 250, 700, attributes='mimeType="video/mp4" codecs="hvc1.1.6"'),
        group(SWITCHES_TO.format("b"), 300, 800, attributes='mimeType="video/mp4" codecs="avc1.4d401f"'),
        group("", 800, 3000, attributes='id="b" codecs="avc3.640028,mp4a.40.2"'),
        group('<EssentialProperty schemeIdUri="http://dashif.org/guidelines/trickmode"/>', 40),
        group('<Role value="sign"/>', 150),
        group("", 12, attributes='mimeType="image/jpeg" width="320"'),
        group("", 1, attributes='mimeType="application/mp4" codecs="stpp"'),
        group("", 128, 64, attributes='contentType="audio"'),
    ]
    video = load_video(mpd("".join(groups)))
    assert video.encoding.ladder_kbps.tolist() == [300, 800, 3000]
    assert any("Left out: HEVC" in note for note in video.notes)


def test_periods_are_joined_on_the_ladder_that_plays_longest():
    advert = f"<Period>{group(ranges(7), 500)}</Period>"
    low = group(SWITCHES_TO.format("high") + ranges(10, 20), 300)
    film = f'<Period start="PT2S">{low}{group(ranges(30, 40), 800, attributes=HIGH)}</Period>'
    path = mpd(advert + film, 'mediaPresentationDuration="P0Y0M0DT0H0M6.000S"')
    assert sizes_of(path) == [[7, 10, 20], [7, 30, 40]]


def test_live_takes_its_length_from_the_scenario():
    path = mpd(group(timeline('<S t="17000000000" d="40" r="5"/>'), 300), 'type="dynamic"')
    assert load_video(path).encoding.duration_s == 300
    encoding = load_video(path, duration_s=1000).encoding
    assert (encoding.segment_s, encoding.duration_s) == (4, 1000)


def test_generated_sizes_also_pay_for_shorter_segments():
    path = mpd(group('<SegmentTemplate duration="4"/>', 800))
    encoding = load_video(path, segment_s=2, duration_s=8, variation=0).encoding
    assert encoding.segment_bytes.T.tolist() == [[round(200_000 * 1.1 / 1.05)] * 4]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("\n<AdaptationSet>", "line 5: not well-formed"),
        (group("", "x"), "line 4: Representation has bandwidth='x000'"),
        (
            group('<SegmentTemplate duration="2" timescale="0"/>', 300),
            "line 4: SegmentTemplate has timescale",
        ),
        (group('<SegmentTemplate duration="1" timescale="9999999999"/>', 300), "100,000 segments"),
        (group(timeline('<S r="1"/>'), 300), "S has no d"),
        (group(ranges(-5), 300), "mediaRange='1000-994'"),
        (group("", *range(1, 34)), "33 rungs"),
        (group("", 64, attributes='contentType="audio"'), "no video"),
        ('<Period duration="5 s"/>', "such as PT1H2M3.5S"),
        ('<Period start="PT9S"/>', "starts after it ends"),
        ("<a>" * 200, "past the limit"),
    ],
)
def test_a_bad_manifest_is_named(body, message):
    with pytest.raises(TwinError, match=rf"^video\.mpd.*{message}"):
        load_video(mpd(body))


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY a "b">]', '[<!ENTITY a SYSTEM "a.txt">]', '[<!ENTITY % a "b">]', 'SYSTEM "a.dtd"']
)
def test_entities_are_refused(doctype):
    Path("video.mpd").write_text(f"<!DOCTYPE MPD {doctype}><MPD>&a;</MPD>")
    with pytest.raises(TwinError, match="line 1: XML entities"):
        load_video(Path("video.mpd"))


def test_the_codec_picks_a_ladder_whose_looks_outlast_trimming_capping_and_recutting():
    def coded(codecs, *rates_kbps):
        attributes = f'mimeType="video/mp4" codecs="{codecs}" width="640" height="360"'
        return group('<SegmentTemplate duration="2" media="$Number$"/>', *rates_kbps, attributes=attributes)

    path = mpd(coded("avc1.4d401f", 400, 900, 1800) + coded("av01.0.04M.08", 200, 500))
    encoding = load_video(path, codec="av1", vmaf=[50, 80], duration_s=4, max_kbps=300, segment_s=1).encoding
    assert (encoding.codec, encoding.resolutions, encoding.ladder_kbps.tolist()) == ("av1", ("640x360",), [200])
    assert encoding.mean_vmaf == pytest.approx([50])
    with pytest.raises(TwinError, match="no hevc ladder"):
        load_video(path, codec="hevc")


def described(scheme, value):
    return f'<EssentialProperty schemeIdUri="urn:mpeg:{scheme}" value="{value}"/>'


@pytest.mark.parametrize(
    "other",
    [
        group("", 1010, 2520),
        group(SWITCHES_TO.format("high") + described("mpegB:cicp:TransferCharacteristics", 16), 1200, 3000),
        group(described("dash:srd:2014", "0,1,0,1,1,2,2"), 300, 500, 700),
    ],
    ids=["another language", "HDR", "a tile"],
)
def test_a_ladder_is_what_one_player_can_switch_among(other):
    video = load_video(mpd(group("", 1000, 2500, attributes=HIGH) + other))
    assert video.encoding.ladder_kbps.tolist() == [1000, 2500]
    assert any("Left out" in note or "Not rungs" in note for note in video.notes)


def test_trick_play_inside_the_set_is_no_rung():
    trick = '<Representation id="t" bandwidth="90000" maxPlayoutRate="24" codingDependency="false"/>'
    assert load_video(mpd(group(trick, 1000, 2500))).encoding.ladder_kbps.tolist() == [1000, 2500]


def period(attributes, segment_s, *rates_kbps):
    template = f'<SegmentTemplate duration="{segment_s}"/>'
    return f"<Period {attributes}>{group(template, *rates_kbps)}</Period>"


@pytest.mark.parametrize(
    ("periods", "kind"),
    [
        ([period('duration="PT30S"', 1, 900), period('duration="PT120S"', 6, 500, 2000)], "static"),
        (
            [
                period('duration="PT50S"', 1, 900),
                period('duration="PT42S"', 6, 500, 2000),
                period('duration="PT36S"', 6, 510, 2030),
            ],
            "static",
        ),
        ([period('start="PT0S"', 6, 500, 2000), period('start="PT1800S"', 2, 900)], "dynamic"),
        ([period('start="PT0S"', 2, 900), period('start="PT30S"', 6, 500, 2000)], "dynamic"),
    ],
)
def test_the_programmes_ladder_and_grid_beat_an_adverts(periods, kind):
    encoding = load_video(mpd("".join(periods), f'type="{kind}"')).encoding
    assert (encoding.ladder_kbps.tolist(), encoding.segment_s) == ([500, 2000], 6)


def test_a_period_begins_at_its_presentation_time_offset():
    files({f"{10 * index}.m4s": 1 + index for index in range(9)})
    template = timeline('<S t="0" d="10" r="8"/>').replace("timescale", 'presentationTimeOffset="30" timescale')
    assert sizes_of(mpd(group(template, 300))) == [[4, 5, 6, 7, 8]]


def test_a_timeline_may_set_its_numbers():
    files({"5.m4s": 50, "6.m4s": 60, "9.m4s": 90})
    template = timeline('<S n="5" d="10" r="1"/><S n="9" d="10"/>').replace("$Time$", "$Number$")
    assert sizes_of(mpd(group(template, 300))) == [[50, 60, 90]]


def test_a_whole_number_may_have_a_point():
    assert load_video(mpd(group('<SegmentTemplate timescale="1000" duration="4000.0"/>', 300))).encoding.segment_s == 4


def test_ffmpegs_set_for_each_rung_is_one_ladder():
    assert load_video(mpd(group("", 200) + group("", 600))).encoding.ladder_kbps.tolist() == [200, 600]
