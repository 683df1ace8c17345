from pathlib import Path

import pytest

import twin
from simulator.errors import TwinError
from twin.inputs.videos import load_video

END = "#EXT-X-ENDLIST"


def playlist(name, *lines):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["#EXTM3U", *lines]))
    return path


def variant(kbps, address=None, codecs="avc1.4d401f,mp4a.40.2", more=""):
    return f'#EXT-X-STREAM-INF:BANDWIDTH={kbps}000,CODECS="{codecs}"{more}\n{address or kbps}.m3u8'


def ranged(*sizes, length_s=2):
    return [f"#EXTINF:{length_s},\n#EXT-X-BYTERANGE:{size}\nall.mp4" for size in sizes]


def ladder_of(*variants):
    return load_video(playlist("master.m3u8", *variants)).encoding.ladder_kbps.tolist()


def test_a_master_takes_true_sizes_from_ranges_and_local_files():
    playlist("low/p.m3u8", '#EXT-X-MAP:URI="all.mp4",BYTERANGE="700@0"', *ranged("100@700", 200), END)
    playlist("high/p.m3u8", "#EXTINF:2.002,", "a.ts?key=1", "#EXTINF:2", "../b%20c.ts", END)
    playlist("audio.m3u8", *ranged(16_000, 16_000), END)
    Path("high/a.ts").write_bytes(bytes(300))
    Path("b c.ts").write_bytes(bytes(400))
    audio = '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="a",URI="audio.m3u8"'
    video = load_video(playlist("master.m3u8", audio, variant(800, "high/p"), variant(300, "low/p")))
    assert video.encoding.segment_bytes.tolist() == [[100, 300], [200, 400]]
    assert (video.generated_sizes, len(video.paths)) == (False, 4)


def with_audio(address=',URI="audio.m3u8"', *more):
    """Pictures of 200 and 700 kbit/s, and sound of 128."""
    rendition = f'#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="a"{address}'
    return playlist("master.m3u8", rendition, *(variant(kbps, more=',AUDIO="a"') for kbps in (328, 828)), *more)


@pytest.mark.parametrize(
    ("sizes", "more", "audio_kbps", "ladder_kbps"),
    [
        ({"328": 50_000, "828": 175_000}, [], 0, [200, 700]),
        ({"328": 50_000, "828": 175_000}, [], 128, [200, 700]),
        ({"audio": 32_000}, [], 0, [200, 700]),
        ({}, [variant(128, "audio", "mp4a.40.2")], 0, [200, 700]),
        ({}, [], 128, [200, 700]),
        ({}, [], 0, [328, 828]),
    ],
)
def test_separate_audio_is_in_both_the_rates_and_the_sizes_or_in_neither(sizes, more, audio_kbps, ladder_kbps):
    for name, size in sizes.items():
        playlist(f"{name}.m3u8", *ranged(size, size), END)
    encoding = load_video(with_audio(',URI="audio.m3u8"', *more), audio_kbps=audio_kbps, variation=0).encoding
    assert encoding.ladder_kbps.tolist() == (encoding.segment_bytes[0] / 250).tolist() == ladder_kbps


def test_audio_inside_the_segments_is_not_added_again():
    for kbps in (328, 828):
        playlist(f"{kbps}.m3u8", *ranged(250 * kbps), END)
    assert load_video(with_audio("")).encoding.ladder_kbps.tolist() == [328, 828]
    with pytest.raises(TwinError, match="hold their audio already"):
        load_video(with_audio(""), audio_kbps=128)


def test_rungs_cut_differently_share_one_grid():
    playlist("300.m3u8", *ranged(10, 20, 30, 40), END)
    playlist("800.m3u8", *ranged(100, 200, 300, length_s=4), END)
    video = load_video(playlist("master.m3u8", variant(300), variant(800)))
    assert video.encoding.segment_bytes.T.tolist() == [[10, 20, 30, 40], [50, 50, 100, 100]]
    assert any("cut to the shortest" in note for note in video.notes)


def test_a_master_alone_takes_both_lengths_from_the_scenario():
    path = playlist("master.m3u8", variant(800, "https://cdn.example/p"))
    default = load_video(path)
    assert (default.encoding.segment_s, default.encoding.duration_s, default.generated_sizes) == (
        2,
        300,
        True,
    )
    video = load_video(path, segment_s=4, duration_s=8, variation=0)
    assert video.encoding.segment_bytes.tolist() == [[round(400_000 * 1.05 / 1.1)]] * 2  # fewer keyframes than at 2 s


def test_the_average_rate_is_used_if_every_variant_has_one():
    low = variant(300, more=",AVERAGE-BANDWIDTH=250000")
    assert ladder_of(low, variant(800, more=",AVERAGE-BANDWIDTH=700000")) == [250, 700]
    assert ladder_of(low, variant(800)) == [300, 800]


def test_one_address_with_two_audio_groups_is_one_rung():
    assert ladder_of(variant(500, "v", more=',AUDIO="b"'), variant(300, "v", more=',AUDIO="a"')) == [300]


def test_one_ladder_under_other_addresses_for_each_audio_codec_counts_once():
    variants = [
        variant(kbps + extra, codecs=f"avc1.4d401f,{audio}", more=f",RESOLUTION={resolution}")
        for audio, extra in (("ec-3", 200), ("mp4a.40.2", 0))
        for kbps, resolution in ((300, "640x360"), (800, "1280x720"), (1500, "1280x720"))
    ]
    assert ladder_of(*variants) == [300, 800, 1500]


def test_a_top_rung_repeated_with_surround_sound_counts_once():
    stereo = [variant(300, more=",RESOLUTION=640x360"), variant(800, more=",RESOLUTION=1280x720")]
    assert ladder_of(*stereo, variant(1100, codecs="avc1.4d401f,ac-3", more=",RESOLUTION=1280x720")) == [
        300,
        800,
    ]


def test_rungs_at_one_resolution_stay_apart_when_their_audio_also_differs():
    low = variant(300, more=',RESOLUTION=640x360,AUDIO="low"')
    assert ladder_of(low, variant(900, more=',RESOLUTION=640x360,AUDIO="high"')) == [300, 900]


def test_backups_audio_i_frames_and_other_codecs_are_not_rungs():
    others = [
        variant(300, "backup"),
        variant(64, codecs="mp4a.40.2"),
        variant(250, codecs="mp4a.40.2,hvc1.2.4"),
        variant(2000, more=",VIDEO-RANGE=PQ"),
        '#EXT-X-I-FRAME-STREAM-INF:BANDWIDTH=50000,URI="i.m3u8"',
    ]
    assert ladder_of(*others, variant(300), variant(800)) == [300, 800]


def test_a_media_playlist_is_one_rung_at_its_measured_rate():
    video = load_video(playlist("p.m3u8", *ranged(70_000, 80_000), END))
    assert (video.encoding.ladder_kbps.tolist(), video.generated_sizes) == ([300], False)
    with pytest.raises(TwinError, match="sizes of one rung"):
        load_video(Path("p.m3u8"), ladder_kbps=[300, 800])


def test_a_media_playlist_without_sizes_needs_a_rate():
    segments = ["#EXTINF:6,", "a.ts", "#EXTINF:3,", "b.ts", END]
    with pytest.raises(TwinError, match=r"give video\.ladder_kbps"):
        load_video(playlist("p.m3u8", *segments))
    encoding = load_video(Path("p.m3u8"), ladder_kbps=[300, 800]).encoding
    assert (encoding.segment_s, encoding.duration_s, encoding.segment_bytes.shape) == (6, 9, (2, 2))
    assert load_video(playlist("p.m3u8", "#EXT-X-BITRATE:640", *segments)).encoding.ladder_kbps == [640]


def test_a_live_window_gives_the_rate_but_not_the_length():
    video = load_video(playlist("p.m3u8", "#EXT-X-PROGRAM-DATE-TIME:noon", *ranged(75_000, 75_000)))
    assert (video.encoding.ladder_kbps, video.encoding.duration_s, video.generated_sizes) == (
        [300],
        300,
        True,
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["#EXTINF:abc,", "a.ts"], "line 2: #EXTINF holds 'abc,'"),
        (["#EXTINF:0.0,take 1", "a.ts"], "not a whole list of segments"),
        (["#EXTINF:2,", "a.ts", "b.ts"], "line 4: no #EXTINF"),
        (["#EXTINF:2,", "#EXTINF:2,", "a.ts"], "line 2: #EXTINF has no address"),
        (ranged(-5), "line 3: #EXT-X-BYTERANGE"),
        (["#EXT-X-STREAM-INF:AVERAGE-BANDWIDTH=5", "a.m3u8"], "line 2: .*BANDWIDTH=800000"),
        ([variant(300, more=",RESOLUTION=hd")], "bad attribute"),
        ([variant(64, codecs="mp4a.40.2")], "none of its variants has video"),
        ([variant(300, "p")], "not a whole list of segments"),
        ([variant(300)] * 1001, "more than 1,000"),
        (["#EXT-X-I-FRAMES-ONLY", *ranged(5)], "only I-frames"),
        ([], "not a whole list of segments"),
    ],
)
def test_a_bad_playlist_is_named(lines, message):
    with pytest.raises(TwinError, match=rf"^p\.m3u8.*{message}"):
        load_video(playlist("p.m3u8", *lines))


def test_the_codec_picks_a_ladder_which_keeps_its_resolutions():
    sizes = {300: "640x360", 800: "1280x720", 2000: "1920x1080"}
    h264 = [variant(kbps + 100, more=f",RESOLUTION={size}") for kbps, size in sizes.items()]
    hevc = [variant(kbps, codecs="hvc1.1.6.L93,mp4a.40.2", more=f",RESOLUTION={size}") for kbps, size in sizes.items()]
    path = playlist("master.m3u8", *h264, *hevc)
    assert load_video(path).encoding.codec == "h264"
    encoding = load_video(path, codec="hevc", rungs=[0, 2], duration_s=8).encoding
    assert (encoding.codec, encoding.ladder_kbps.tolist()) == ("hevc", [300, 2000])
    assert encoding.resolutions == ("640x360", "1920x1080")
    with pytest.raises(TwinError, match="no av1 ladder, only h264 and hevc"):
        load_video(path, codec="av1")


def test_audio_that_no_file_measures_plays_as_if_it_were_stated():
    scenario = {"sessions": 50, "viewers": {"model": "population"}, "video": {"files": [with_audio()]}}
    columns = ["engagement", "mean_bitrate_kbps", "delivered_gb"]
    assumed, stated = (twin.run(scenario, keys).summary[columns].rows() for keys in ({}, {"video.audio_kbps": 128}))
    assert assumed == stated


def test_audio_inside_the_segments_is_no_picture():
    encoding = load_video(with_audio("")).encoding
    assert (encoding.ladder_kbps.tolist(), encoding.picture_kbps.tolist()) == ([328, 828], [200, 700])


@pytest.mark.parametrize(("light", "heavy"), [((700, 2100, 3600), (6160, 8160)), ((400, 700), (1200, 2600, 5200))])
def test_all_audio_tiers_are_one_ladder(light, heavy):
    tiers = {"light": light, "heavy": heavy}
    variants = [variant(kbps, more=f',RESOLUTION=640x360,AUDIO="{tier}"') for tier in tiers for kbps in tiers[tier]]
    assert ladder_of(*variants) == [*light, *heavy]


def test_stereo_is_a_ladder_of_its_own():
    stereo = (variant(kbps, more=',REQ-VIDEO-LAYOUT="CH-STEREO"') for kbps in (3000, 6000))
    assert ladder_of(variant(2000), variant(4000, more=',REQ-VIDEO-LAYOUT="CH-MONO"'), *stereo) == [2000, 4000]


def test_a_bitrate_tag_holds_until_the_next_and_gives_the_sizes():
    segment = "#EXTINF:4,\nabsent.ts"
    playlist("3000.m3u8", "#EXT-X-BITRATE:1000", *[segment] * 3, "#EXT-X-BITRATE:3000", segment, END)
    encoding = load_video(playlist("master.m3u8", variant(3000))).encoding
    assert (encoding.ladder_kbps.tolist(), encoding.segment_bytes.ravel().tolist()) == ([1500], [5e5, 5e5, 5e5, 15e5])


def test_an_empty_last_segment_is_left_out():
    video = load_video(
        playlist("p.m3u8", *ranged(500_000, 500_000, length_s=4), *ranged(940, length_s="0.000000"), END)
    )
    assert (video.encoding.duration_s, video.encoding.ladder_kbps.tolist()) == (8, [1000])
    assert "Left out: 1 segment of no length." in video.notes
